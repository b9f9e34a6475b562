"""Fitting a Network with PyTorch, and rounding it to the integers that mining uses."""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from shengci.miner.ranking.network import LOGIT_STEPS, SLOT_BITS, Network
from shengci.miner.training.texts import UNKNOWN

_LEAST_FREQUENCY = 6
_VECTOR_STEPS = 64
_BATCH, _RATE, _DROPOUT = 1024, 0.1, 0.15


def fit_network(
    slots: NDArray[np.int32], targets: NDArray[np.int8], *, epochs: int, width: int = 32, most_rows: int = 1 << 16
) -> Network:
    """`targets` holds 0, 1 or UNKNOWN for each example and head."""
    random, rows = np.random.default_rng(0), _rows_of_slots(slots, most_rows)
    torch.manual_seed(0)
    initial = 0.02 * torch.randn(int(rows.max()) + 1, width)
    initial[0] = 0
    vectors = torch.nn.EmbeddingBag.from_pretrained(initial, freeze=False, mode="sum", sparse=True)
    heads = torch.nn.Linear(width, targets.shape[1])
    optimizer = torch.optim.Adagrad([vectors.weight, *heads.parameters()], _RATE, initial_accumulator_value=1)
    steps = math.ceil(len(slots) / _BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * steps)
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(len(slots)), steps):
            features, wanted = torch.from_numpy(rows[slots[batch]]).long(), torch.from_numpy(targets[batch]).float()
            weights = torch.dropout((features > 0).float(), _DROPOUT, train=True)
            logits = heads(vectors(features, per_sample_weights=weights).relu())
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
            optimizer.zero_grad()
            loss[wanted != UNKNOWN].sum().backward()
            # Adagrad warns unless it is told whether to check its own sparse gradients.
            with torch.sparse.check_sparse_tensor_invariants(enable=False):
                optimizer.step()
            schedule.step()
    head_weights = torch.column_stack([heads.weight / _VECTOR_STEPS, heads.bias]).detach().numpy()
    return Network(
        rows,
        np.clip(np.rint(vectors.weight.detach().numpy() * _VECTOR_STEPS), -127, 127).astype(np.int8),
        np.rint(head_weights * LOGIT_STEPS * 65536).astype(np.int32),
    )


def _rows_of_slots(slots: NDArray[np.int32], most_rows: int) -> NDArray[np.uint16 | np.uint32]:
    """The commonest features get a row each. The others share row 0."""
    frequencies = np.zeros(1 << SLOT_BITS, np.int64)
    np.add.at(frequencies, slots, 1)
    commonest = np.argsort(-frequencies, kind="stable")[: most_rows - 1]
    commonest = commonest[frequencies[commonest] >= _LEAST_FREQUENCY]
    rows = np.zeros(len(frequencies), np.min_scalar_type(most_rows - 1))
    rows[commonest] = np.arange(1, len(commonest) + 1)
    return rows
