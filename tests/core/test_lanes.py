import numpy as np
import pytest

from shengci.core.mlp import MLP
from shengci.miner.ranking.network import Network
from shengci.recognizer.features import Weights


@pytest.mark.parametrize(("count", "width"), [(0, 32), (1, 32), (131, 64)])
def test_a_network_gives_what_numpy_does(count, width):
    rng = np.random.default_rng(count)
    rows, vectors = rng.integers(0, 50, 99).astype(np.uint16), rng.integers(-127, 128, (50, width)).astype(np.int8)
    heads, slots = rng.integers(-4000, 4000, (9, width + 1), np.int32), rng.integers(0, 99, (count, 37), np.int32)
    hidden = np.maximum(vectors[rows[slots]].sum(axis=1), 0)
    expected = np.clip((hidden @ heads[:, :-1].T + heads[:, -1] >> 16) + 128, 0, 255)
    assert np.array_equal(Network(rows, vectors, heads).outputs(slots), expected)


@pytest.mark.parametrize("width", [8, 16, 37])
def test_an_mlp_gives_what_numpy_does(width):
    rng = np.random.default_rng(width)
    rows, first, second = (rng.normal(size=shape).astype(np.float32) for shape in [(20, 5), (6, width), (width + 1, 2)])
    limits = np.array([[-1] * 5, [1] * 5], np.float32)
    expected = np.maximum(np.clip(rows, -1, 1) @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
    assert np.allclose(MLP(limits, (first, second)).logits(rows), expected, atol=1e-4)


@pytest.mark.parametrize(("length", "states"), [(1, 5), (70, 17), (33, 41)])
def test_emissions_are_the_sums_of_the_features_rows(length, states):
    rng = np.random.default_rng(length)
    keys, rows = np.arange(1, 21, dtype=np.uint32), rng.integers(-127, 128, (20, states)).astype(np.int8)
    present = rng.integers(0, 21, (9, length)).astype(np.uint32)
    expected = np.vstack([np.zeros(states), rows])[present].sum(axis=0)
    assert np.array_equal(Weights.of(keys, rows).emissions(present), expected)
