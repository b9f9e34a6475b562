"""Classes of characters that are used alike, learned from unlabelled text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shengci.lexicon.folding import Batch

_PLANE = 0x10000
_CHARACTERS, _CONTEXTS, _DIMENSIONS, _CLASSES, _ROUNDS = 5000, 1200, 48, 64, 20


def character_clusters(texts: Sequence[str]) -> NDArray[np.uint8]:
    """K-means over the principal components of each character's positive PMI with its two neighbours."""
    codes = np.minimum(Batch.of(texts).codes, _PLANE - 1)
    commonest = np.argsort(-np.bincount(codes, minlength=_PLANE), kind="stable")[:_CHARACTERS]
    ranks = np.full(_PLANE, _CHARACTERS)
    ranks[commonest] = np.arange(_CHARACTERS)
    own, contexts = ranks[codes], np.minimum(ranks[codes], _CONTEXTS - 1)
    sides = [own[1:] * _CONTEXTS + contexts[:-1], own[:-1] * _CONTEXTS + contexts[1:]]
    counts = np.hstack(
        [np.bincount(side, minlength=(_CHARACTERS + 1) * _CONTEXTS).reshape(-1, _CONTEXTS) for side in sides]
    )
    damped = np.sqrt(counts[:_CHARACTERS].astype(np.float32))
    expected = np.outer(damped.sum(axis=1) + 1, damped.sum(axis=0) + 1) / damped.sum()
    association = np.log(np.maximum(damped / expected, 1))
    vectors = association @ np.linalg.eigh(association.T @ association)[1][:, -_DIMENSIONS:-1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    centres = vectors[np.random.default_rng(0).choice(_CHARACTERS, _CLASSES, replace=False)]
    for _ in range(_ROUNDS):
        members = (vectors @ centres.T).argmax(axis=1)
        centres = np.eye(_CLASSES, dtype=np.float32)[members].T @ vectors
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    clusters = np.zeros(_PLANE, np.uint8)
    clusters[commonest] = members + 1
    return clusters
