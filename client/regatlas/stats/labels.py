"""Cluster labels as integers from 0, and sums over them."""

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.numeric.arrays import FloatArray, IntArray


def by_first_appearance(labels: IntArray) -> IntArray:
    """Renumber so that the first cell is in cluster 0, the first cell outside it in 1, ..."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def by_size(labels: IntArray) -> IntArray:
    """Renumber from the largest cluster down; equal sizes by first appearance."""
    labels = by_first_appearance(labels)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def membership(labels: IntArray) -> sparse.csr_matrix:
    """Clusters x cells, 1 where the cell is in the cluster: ``membership @ x`` sums x."""
    cells = np.arange(len(labels))
    return sparse.csr_matrix((np.ones(len(labels), np.float32), (labels, cells)))


def members_of(labels: IntArray) -> dict[int, IntArray]:
    """The cells of each label that occurs, in the labels' order."""
    return dict(pd.Series(labels).groupby(labels).indices)


def majority(votes: IntArray) -> IntArray:
    """Each row's commonest label; a tie goes to the one that comes first."""
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2, dtype=np.uint8)
    return votes[np.arange(len(votes)), support.argmax(axis=1)]


def group_means(codes: IntArray, weight: FloatArray | None = None) -> sparse.csr_matrix:
    """The groups × items matrix that takes each group's weighted mean."""
    weight = np.ones(len(codes)) if weight is None else weight
    share = weight / np.bincount(codes, weight)[codes]
    return sparse.csr_matrix((share, (codes, np.arange(len(codes)))))


def crossed(*codes: IntArray) -> IntArray:
    """One code, 0, 1, ..., for each combination that occurs, in sorted order."""
    joint = np.zeros(len(codes[0]), np.int64)
    for each in codes:
        joint = pd.factorize(joint * (int(each.max(initial=0)) + 1) + each, sort=True)[0]
    return joint
