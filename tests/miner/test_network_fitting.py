import os

import numpy as np
import pytest

from shengci.miner.ranking.network import PROBABILITIES
from shengci.miner.training.texts import UNKNOWN

if not os.environ.get("CI"):
    pytest.importorskip("torch", reason="`make training` installs it")


def test_the_rounded_network_gives_the_targets_probabilities_and_ignores_unknown_ones():
    from shengci.miner.training.network_fitting import fit_network

    random = np.random.default_rng(0)
    values = random.integers(10, size=(30_000, 3))
    slots, is_even = (values + 100 * np.arange(3)).astype(np.int32), values[:, 0] % 2 == 0
    mostly_unknown = np.where(random.random(len(values)) < 0.8, UNKNOWN, values[:, 1] < 5)
    one_in_four = random.random(len(values)) < 0.25
    network = fit_network(slots, np.stack([is_even, mostly_unknown, one_in_four], axis=1).astype(np.int8), epochs=3)
    found = PROBABILITIES[network.outputs(slots)]
    assert np.abs(found[:, 0] - is_even).max() < 0.1
    assert np.abs(found[:, 1] - (values[:, 1] < 5)).max() < 0.1
    assert found[:, 2].mean() == pytest.approx(0.25, abs=0.03)
    assert not network.vectors[0].any()
