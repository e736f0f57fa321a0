"""Tables, figures and timing."""

import time

import matplotlib.pyplot as plt
import numpy as np

from tests.rig import ROOT


def table(headings, rows):
    print()
    for row in (headings, ["---"] * len(headings)):
        print("|", " | ".join(row), "|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)


def percent(share, digits=1):
    return f"{100 * share:.{digits}f}%"


def rate(counts, digits=1):
    """From (hits, trials) by person, with a 95% interval from resampling the people."""
    hits, trials = np.array(list(counts.values()), float).T
    if not hits.any():
        return f"0 of {trials.sum():,.0f}"
    draws = np.random.default_rng(0).integers(len(hits), size=(2000, len(hits)))
    low, high = 100 * np.quantile(hits[draws].sum(1) / trials[draws].sum(1), [0.025, 0.975])
    return f"{percent(hits.sum() / trials.sum(), digits)} ({low:.{digits}f} to {high:.{digits}f})"


def cpu_ms(jobs, inputs, rounds=5):
    """Each job's milliseconds an input, in its best round. The jobs take turns."""
    best = [np.inf] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            started = time.thread_time()
            for item in inputs:
                job(item)
            best[index] = min(best[index], 1000 * (time.thread_time() - started) / len(inputs))
    return best


def save_figure(name):
    plt.savefig(
        ROOT / "docs/images" / name, dpi=90, bbox_inches="tight", metadata={"Software": None}
    )
    plt.close()


def picture_rows(name, rows):
    """`rows` maps a title to grey pictures."""
    columns = max(map(len, rows.values()))
    _, axes = plt.subplots(len(rows), columns, figsize=(0.8 * columns, 1.1 * len(rows)))
    for axis in axes.flat:
        axis.set_axis_off()
    for line, (title, pictures) in zip(axes, rows.items(), strict=True):
        line[0].set_title(title, loc="left", fontsize=9)
        for axis, picture in zip(line, pictures, strict=False):
            axis.imshow(picture, cmap="gray")
    plt.subplots_adjust(wspace=0.05, hspace=0.4)
    save_figure(name)
