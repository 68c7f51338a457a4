"""A linear mixed model's likelihood, and Satterthwaite's degrees of freedom from its curvature.

The parameters are lmerTest's: `theta`, the Cholesky factors of the random effects' covariances relative
to the residual variance, and then the residual standard deviation.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from cogrel.analysis.stats.design import DesignMatrices, RandomBlock

# Up to this many random effects, a dense Cholesky factor is faster than a sparse one.
_DENSE_UP_TO = 1000


@dataclass(frozen=True)
class _Solution:
    beta: np.ndarray
    unscaled_vcov: np.ndarray
    squares: float
    log_determinant: float


def _random_matrix(block: RandomBlock) -> sparse.csc_array:
    """Return one term's columns of Z, level by level."""
    rows = np.repeat(np.arange(len(block.codes)), block.width)
    columns = (block.codes[:, None] * block.width + np.arange(block.width)).ravel()
    return sparse.csc_array((block.matrix.ravel(), (rows, columns)))


class Likelihood:
    """The ML or REML criterion of a design whose columns are of about unit size."""

    def __init__(self, design: DesignMatrices, *, reml: bool) -> None:
        self.blocks, self.reml = design.blocks, reml
        self.count = len(design.y) - design.x.shape[1] * reml
        z = sparse.hstack([_random_matrix(block) for block in self.blocks], format="csc")
        xy = np.column_stack([design.x, design.y])
        self.dense = z.shape[1] <= _DENSE_UP_TO
        self.zz = (z.T @ z).toarray() if self.dense else z.T @ z
        self.zxy, self.xyxy = z.T @ xy, xy.T @ xy
        self.start = np.concatenate([np.eye(b.width)[np.tril_indices(b.width)] for b in self.blocks])
        # lme4's Lambda repeats each term's factor for every level. Numbering theta shows what goes where.
        numbered = zip(self.blocks, self.factors(np.arange(len(self.start)) + 1), strict=True)
        parts = [part for block, factor in numbered for part in [sparse.coo_array(factor)] * block.levels]
        self._lambda = sparse.block_diag(parts, format="csc", dtype=float)
        self._positions = self._lambda.data.astype(int) - 1
        self._solutions: dict[bytes, _Solution] = {}

    def solve(self, theta: np.ndarray) -> _Solution:
        """Return the generalised least-squares fit for these relative covariances."""
        if theta.tobytes() in self._solutions:
            return self._solutions[theta.tobytes()]
        right, system = self._scaled(theta)
        if self.dense:
            system.flat[:: len(system) + 1] += 1
            # On a small system, `cho_factor` and `cho_solve` spend more time checking than solving.
            root, solved, failed = linalg.lapack.dposv(system.T, right, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError
            log_determinant = 2 * np.log(root.diagonal()).sum()
        else:
            system = (system + sparse.eye_array(len(right))).tocsc()
            lu = splu(system, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
            solved, log_determinant = lu.solve(right), np.log(np.abs(lu.U.diagonal())).sum()
        products = self.xyxy - right.T @ solved
        vcov = np.linalg.inv(products[:-1, :-1])
        beta = vcov @ products[:-1, -1]
        if self.reml:
            log_determinant += np.linalg.slogdet(products[:-1, :-1])[1]
        solution = _Solution(beta, vcov, products[-1, -1] - beta @ products[:-1, -1], log_determinant)
        return self._solutions.setdefault(theta.tobytes(), solution)

    def _scaled(self, theta: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return Lambda' Z' [X y] and Lambda' Z' Z Lambda."""
        values = theta[self._positions]
        if self.dense and len(values) == len(self.zz):
            # With one effect for each term, Lambda is diagonal. Sparse products would take most of the time.
            return values[:, None] * self.zxy, values[:, None] * (self.zz * values)
        self._lambda.data = values
        transposed = self._lambda.T
        return transposed @ self.zxy, transposed @ (transposed @ self.zz).T

    def factors(self, theta: np.ndarray) -> list[np.ndarray]:
        """Unpack `theta` into one lower-triangular matrix for each term."""
        factors, start = [], 0
        for block in self.blocks:
            lower = np.tril_indices(block.width)
            factors.append(np.zeros((block.width, block.width)))
            factors[-1][lower] = theta[start : start + len(lower[0])]
            start += len(lower[0])
        return factors

    def residual_variance(self, theta: np.ndarray) -> float:
        return self.solve(theta).squares / self.count

    def deviance(self, theta: np.ndarray, sigma: float | None = None) -> float:
        """Return -2 log-likelihood, at the best `sigma` unless one is given."""
        variance = self.residual_variance(theta) if sigma is None else sigma**2
        if not variance > 0:
            return np.inf
        at = self.solve(theta)
        return float(at.log_determinant + at.squares / variance + self.count * np.log(2 * np.pi * variance))


class Satterthwaite:
    """Degrees of freedom for any contrast, from central differences around the optimum."""

    def __init__(self, likelihood: Likelihood, theta: np.ndarray) -> None:
        def deviance(point: np.ndarray) -> float:
            return likelihood.deviance(point[:-1], point[-1])

        def vcov(point: np.ndarray) -> np.ndarray:
            return point[-1] ** 2 * likelihood.solve(point[:-1]).unscaled_vcov

        best = np.append(theta, np.sqrt(likelihood.residual_variance(theta)))
        # Derivatives are per step: the units cancel in the result.
        steps = np.diag(2e-3 * np.append(np.abs(theta).clip(0.05), best[-1]))
        up, down = (np.array([deviance(best + sign * step) for step in steps]) for sign in (1, -1))
        hessian = np.diag(up + down - 2 * deviance(best))
        for i, j in combinations(range(len(best)), 2):
            corners = [a * b * deviance(best + a * steps[i] + b * steps[j]) for a in (1, -1) for b in (1, -1)]
            hessian[i, j] = hessian[j, i] = sum(corners) / 4
        values, vectors = np.linalg.eigh(hessian)
        curved = values > 1e-8 * values.max()
        inverse = (vectors[:, curved] / values[curved]) @ vectors[:, curved].T
        gradient = (up - down) / 2
        # At an optimum nothing curves downwards, and a Newton step would gain next to nothing.
        self.at_optimum = bool(values.min() > -1e-5 * values.max() and gradient @ inverse @ gradient < 0.02)
        self.vcov = vcov(best)
        self._slopes = np.array([(vcov(best + step) - vcov(best - step)) / 2 for step in steps])
        self._covariance = 2 * inverse

    def df(self, weights: np.ndarray) -> float:
        gradient = self._slopes @ weights @ weights
        return float(2 * (weights @ self.vcov @ weights) ** 2 / (gradient @ self._covariance @ gradient))
