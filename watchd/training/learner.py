"""A network under training in PyTorch, and its export to the kernels' layers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from watchd.detection.pyramid import ROLL
from watchd.detection.windows import ASPECT, COLUMNS, GAIN, LANDMARKS, LOGIT, UNCERTAINTY
from watchd.numerics.network import ONE, Layer

__all__ = ["Learner"]

_PEAK_RATE = 0.02


def _orthogonalise(update: torch.Tensor) -> torch.Tensor:
    """Newton-Schulz steps, as in the Muon optimiser, which needs far fewer batches than Adam."""
    matrix = update.flatten(1)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.view(update.shape)


class Learner:
    def __init__(self, inputs: int, layers: Sequence[tuple[int, int, int]], outputs: int) -> None:
        """`layers` are (side, stride, channels)."""
        self._blocks = []
        for side, stride, channels in layers:
            convolution = nn.Conv2d(inputs, channels, side, stride, bias=False)
            self._blocks.append((convolution, nn.BatchNorm2d(channels, eps=1e-3, momentum=0.02)))
            inputs = channels
        self._head = nn.Conv2d(inputs, outputs, 1)
        body = [part for block in self._blocks for part in (*block, nn.ReLU(inplace=True))]
        self._model = nn.Sequential(*body, self._head)
        self._model.to(memory_format=torch.channels_last)
        rest = [*self._head.parameters(), *(p for _, bn in self._blocks for p in bn.parameters())]
        self._adam = torch.optim.AdamW(rest, weight_decay=0.01)
        self._momenta = [torch.zeros_like(conv.weight) for conv, _ in self._blocks]

    def step(
        self, inputs: np.ndarray, targets: np.ndarray, pace: float
    ) -> tuple[float, np.ndarray]:
        """Learn from a batch that starts with its faces. Gives the loss and each probability."""
        batch = torch.from_numpy(inputs).permute(0, 3, 1, 2).float() / ONE
        outputs = self._model(batch).flatten(1)
        loss = _loss(outputs, torch.from_numpy(targets))
        self._model.zero_grad()
        loss.backward()
        self._adam.param_groups[0]["lr"] = 0.004 * pace
        self._adam.step()
        with torch.no_grad():
            for (convolution, _), momentum in zip(self._blocks, self._momenta, strict=True):
                weight = convolution.weight
                assert weight.grad is not None
                momentum.mul_(0.9).add_(weight.grad)
                update = _orthogonalise(weight.grad + 0.9 * momentum)
                # Batch normalisation ignores the weights' length, so fixing it fixes the pace.
                weight.mul_(len(weight) ** 0.5 / weight.norm()).sub_(
                    update, alpha=_PEAK_RATE * pace
                )
        return loss.item(), outputs[:, LOGIT].detach().sigmoid().numpy()

    @torch.no_grad()
    def export(self) -> list[Layer]:
        layers = []
        for convolution, norm in self._blocks:
            assert norm.running_var is not None and norm.running_mean is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            weights = convolution.weight * gain[:, None, None, None]
            layers.append((weights, norm.bias - gain * norm.running_mean, convolution.stride[0]))
        layers.append((self._head.weight, self._head.bias, 1))
        return [
            Layer(weights.permute(0, 2, 3, 1).clamp(-7.9, 7.9).numpy(), bias.numpy().copy(), stride)
            for weights, bias, stride in layers
        ]


def _loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    is_face = (torch.arange(len(outputs)) < len(targets)).float()
    loss = functional.binary_cross_entropy_with_logits(outputs[:, LOGIT], is_face)
    faces = outputs[: len(targets)]
    marked = targets[:, LANDMARKS].isfinite().float()
    width = min(faces.shape[1], UNCERTAINTY)
    errors = functional.smooth_l1_loss(
        faces[:, :width], GAIN * targets[:, :width].nan_to_num(), reduction="none", beta=0.05
    )
    loss = loss + 0.06 * errors[:, :ROLL].sum(dim=1).mean() + 0.015 * errors[:, ASPECT].mean()
    loss = loss + 0.03 * (errors[:, ROLL] * marked).mean()
    if faces.shape[1] == COLUMNS:
        miss = errors[:, LANDMARKS:].mean(dim=1)
        expected = torch.where(marked > 0, miss.detach() + 0.025, 0.8).log()
        loss = loss + 0.8 * (miss * marked).mean()
        loss = loss + 0.05 * functional.smooth_l1_loss(faces[:, UNCERTAINTY], expected)
    return loss
