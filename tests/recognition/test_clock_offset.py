import random

import pytest

from watchd.recognition.clock_offset import ClockOffset


@pytest.mark.parametrize("seed", range(5))
def test_delays_drift_and_an_outage_barely_move_it(seed):
    rng, offset = random.Random(seed), ClockOffset()
    for sent in [*range(600), *range(4000, 4600)]:
        true = 12_345 + 1e-4 * sent
        delay = rng.expovariate(50) + (15 if 4000 <= sent < 4010 else 0)  # stale after the outage
        measured = offset.measure(sent, sent + true + delay)
        assert measured == pytest.approx(true, abs=0.4)


def test_it_follows_a_node_that_was_paused():
    offset = ClockOffset()
    offset.measure(0, 100)
    assert [offset.measure(sent, sent + 700) for sent in range(1, 70)][-1] == 700
