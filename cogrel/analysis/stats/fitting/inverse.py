"""Inverting the curvature of random effects, in a time that grows gently with the number of subjects."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

# Up to this size, a plain inverse is faster than the bookkeeping.
_DENSE_UP_TO = 150


class Inverse:
    """The inverse of a positive definite matrix that has `values` at `rows` and `columns`.

    The first `split` rows are the effects of the grouping with the most of them. Its levels share no row of
    data, so that corner is inverted level by level. Only the Schur complement of the rest may be dense.
    """

    def __init__(self, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, split: int) -> None:
        self.rows, self.columns = rows, columns
        size = int(rows.max()) + 1
        if size <= _DENSE_UP_TO:
            matrix: Any = np.zeros((size, size))
            matrix[rows, columns] = values
            split = size
        else:
            matrix = sparse.csr_array((values, (rows, columns)))
        self.split, self.whole = split, split == size
        self.corner, self.log_determinant = _invert(matrix[:split, :split])
        if not self.whole:
            side = _dense_if_full(matrix[:split, split:])
            self.link = self.corner @ side
            self.rest, log_determinant = _invert(matrix[split:, split:] - side.T @ self.link)
            self.log_determinant += log_determinant

    def solve(self, right: np.ndarray) -> np.ndarray:
        """Multiply a vector or matrix by the inverse."""
        if self.whole:
            return self.corner @ right
        top, bottom = right[: self.split], right[self.split :]
        lower = self.rest @ (bottom - self.link.T @ top)
        return np.concatenate([self.corner @ top - self.link @ lower, lower])

    def entries(self) -> np.ndarray:
        """Return the inverse's values at `rows` and `columns`."""
        i, j = np.minimum(self.rows, self.columns), np.maximum(self.rows, self.columns)
        if self.whole:
            return self.corner[i, j]
        spread = self.link @ self.rest
        first, last = j < self.split, i >= self.split
        mixed = ~first & ~last
        values = np.empty(len(i))
        values[first] = self.corner[i[first], j[first]] + (self.link[j[first]] * spread[i[first]]).sum(axis=1)
        values[mixed] = -spread[i[mixed], j[mixed] - self.split]
        values[last] = self.rest[i[last] - self.split, j[last] - self.split]
        return values


def _dense_if_full(matrix: Any) -> Any:
    return (
        matrix.toarray() if sparse.issparse(matrix) and matrix.nnz > 0.1 * np.prod(matrix.shape) else matrix
    )


def _invert(matrix: Any) -> tuple[Any, float]:
    """Return the inverse and the log determinant, taking each unconnected part of a sparse matrix alone."""
    matrix = _dense_if_full(matrix)
    if not sparse.issparse(matrix):
        return np.linalg.inv(matrix), float(np.linalg.slogdet(matrix)[1])
    matrix = sparse.csr_array(matrix)
    count, part = connected_components(matrix, directed=False)
    if count == 1:
        return _invert(matrix.toarray())
    order = np.argsort(part, kind="stable")
    sizes = np.bincount(part)[part[order]]
    found, log_determinant = [], 0.0
    for size in np.unique(sizes):
        members = order[sizes == size].reshape(-1, size)
        rows, columns = np.repeat(members, size, axis=1).ravel(), np.tile(members, size).ravel()
        blocks = matrix[rows, columns].reshape(-1, size, size)
        found.append((np.linalg.inv(blocks).ravel(), rows, columns))
        log_determinant += np.linalg.slogdet(blocks)[1].sum()
    values, rows, columns = map(np.concatenate, zip(*found, strict=True))
    return sparse.csr_array((values, (rows, columns))), log_determinant
