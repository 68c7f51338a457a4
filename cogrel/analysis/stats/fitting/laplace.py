"""The Laplace approximation to a logistic or Poisson mixed model's deviance, with its exact gradient.

The parameters are lme4's: `theta`, the Cholesky factors of the random effects' covariances, and then the
fixed effects. Given `theta`, the random effects `u` are independent and of unit variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import expit, gammaln, xlogy

from cogrel.analysis.stats.design import DesignMatrices, level_codes
from cogrel.analysis.stats.fitting.inverse import Inverse

_MAX_STEPS = 100


@dataclass(frozen=True)
class _Mode:
    """The most likely random effects. `loadings` are each row's weights on its own few of them."""

    u: np.ndarray
    loadings: np.ndarray
    penalised_deviance: float
    expected: np.ndarray
    variance: np.ndarray
    inverse: Inverse


class Laplace:
    """-2 log-likelihood of a design whose columns are of about unit size."""

    def __init__(self, design: DesignMatrices) -> None:
        blocks, y = design.blocks, design.y
        self.binomial = design.trials is not None
        trials = np.ones(len(y)) if design.trials is None else design.trials
        offset = np.broadcast_to(design.offset, len(y))
        z = np.hstack([block.matrix for block in blocks])
        # Rows with one prediction can be added up, which makes long tables of trials quick.
        self.cell = level_codes(*(block.codes for block in blocks), *design.x.T, *z.T, offset)
        kept = np.unique(self.cell, return_index=True)[1]
        self.y, self.trials = np.bincount(self.cell, y), np.bincount(self.cell, trials)
        self.share = trials / self.trials[self.cell]
        self.x, self.z, self.offset = design.x[kept], z[kept], offset[kept]
        if self.binomial:
            ways = gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)
            wrong = self.trials - self.y
            self.saturated = xlogy(self.y, self.y / self.trials) + xlogy(wrong, wrong / self.trials)
        else:
            ways = -gammaln(y + 1)
            self.saturated = xlogy(self.y, self.y / self.trials) - self.y
        self.constant = -2 * (ways.sum() + self.saturated.sum())
        """What `deviance` leaves out, so that it stays small enough to be precise."""
        self.free = linalg.block_diag(*(np.tri(block.width) for block in blocks)) > 0
        self.levels = np.concatenate([[block.levels] * block.width for block in blocks])
        self._number_effects(design, kept)
        self._u = np.zeros(self.levels.sum())

    def _number_effects(self, design: DesignMatrices, kept: np.ndarray) -> None:
        """Find each row's `effects` in `u`, and where each pair of them falls in the curvature."""
        groups = np.array([block.group for block in design.blocks for _ in range(block.width)])
        codes = np.column_stack([block.codes[kept] for block in design.blocks for _ in range(block.width)])
        largest = groups == max(groups, key=lambda group: self.levels[groups == group].sum())
        order = np.argsort(~largest, kind="stable")
        starts = np.empty_like(order)
        starts[order] = np.cumsum(self.levels[order]) - self.levels[order]
        self.effects, self.split, size = codes + starts, int(self.levels[largest].sum()), self.levels.sum()
        pairs, places = np.unique(
            self.effects[:, :, None] * size + self.effects[:, None], return_inverse=True
        )
        self.places = places.ravel()
        self.rows, self.columns = np.divmod(pairs, size)

    def factor(self, point: np.ndarray) -> np.ndarray:
        """Unpack `theta` into a lower-triangular matrix, with one block for each term."""
        factor = np.zeros(self.free.shape)
        factor[self.free] = point[: self.free.sum()]
        return factor

    def start(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a point to search from, and roughly the inverse of the Hessian there."""
        rough = (self.y + 0.5) / (self.trials - self.y + 0.5 if self.binomial else self.trials)
        beta = np.linalg.lstsq(self.x, np.log(rough) - self.offset, rcond=None)[0]
        point = np.append(np.eye(len(self.free))[self.free], beta)
        levels = self.levels[np.nonzero(self.free)[0]]
        inverse = linalg.block_diag(np.diag(0.25 / levels), self.conditional_vcov(point) / 2)
        return point, (inverse + inverse.T) / 2

    def conditional_vcov(self, point: np.ndarray) -> np.ndarray:
        """Return the covariance of the fixed effects if `theta` were known."""
        mode = self._mode(point)
        weighted = self.x * mode.variance[:, None]
        shared = np.column_stack([self._by_effect(mode.loadings, column) for column in weighted.T])
        return np.linalg.inv(self.x.T @ weighted - shared.T @ mode.inverse.solve(shared))

    def expected(self, point: np.ndarray) -> np.ndarray:
        """Return the fitted count for each row of the design."""
        return self._mode(point).expected[self.cell] * self.share

    def deviance(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the deviance, less `constant`, and its gradient."""
        try:
            mode = self._mode(point)
        except np.linalg.LinAlgError:
            return np.inf, np.zeros(len(point))
        loadings, variance, residual = mode.loadings, mode.variance, self.y - mode.expected
        inverse = mode.inverse.entries()[self.places].reshape(len(loadings), len(self.free), -1)
        solved = np.einsum("nab,nb->na", inverse, loadings)
        # The log determinant moves with each row's prediction, both directly and through the mode's shift.
        skew = variance * (1 - 2 * mode.expected / self.trials) if self.binomial else variance
        direct = skew * np.einsum("na,na->n", solved, loadings)
        shift = mode.inverse.solve(self._by_effect(loadings, direct))[self.effects]
        by_prediction = direct - variance * np.einsum("na,na->n", loadings, shift) - 2 * residual
        by_loading = (
            by_prediction[:, None] * mode.u[self.effects]
            + residual[:, None] * shift
            + 2 * variance[:, None] * solved
        )
        gradient = np.append((self.z.T @ by_loading)[self.free], self.x.T @ by_prediction)
        return mode.penalised_deviance + mode.inverse.log_determinant, gradient

    def _mode(self, point: np.ndarray) -> _Mode:
        """Run Newton's method, from the last mode found or from zero if that is better."""
        loadings = self.z @ self.factor(point)
        fixed = self.offset + self.x @ point[self.free.sum() :]
        products = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)

        def at(u: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
            prediction = fixed + np.einsum("na,na->n", loadings, u[self.effects])
            with np.errstate(over="ignore"):
                cumulant = np.logaddexp(0, prediction) if self.binomial else np.exp(prediction)
                lost = self.saturated - self.y * prediction + self.trials * cumulant
                return u, prediction, float(2 * lost.sum() + u @ u)

        u, prediction, penalised = min(at(self._u), at(0 * self._u), key=lambda state: state[2])
        settled = False
        for _ in range(_MAX_STEPS if penalised < 1e100 else 0):
            expected = self.trials * (expit(prediction) if self.binomial else np.exp(prediction))
            variance = expected * expit(-prediction) if self.binomial else expected
            values = np.bincount(self.places, (products * variance[:, None]).ravel())
            inverse = Inverse(values + (self.rows == self.columns), self.rows, self.columns, self.split)
            step = inverse.solve(self._by_effect(loadings, self.y - expected) - u)
            if not np.isfinite(step).all():
                break
            if settled or np.abs(step).max() < 1e-13:
                self._u = u
                return _Mode(u, loadings, penalised, expected, variance, inverse)
            # Each step squares the error, so after this one only rounding is left.
            settled = np.abs(step).max() < 1e-7
            while not (trial := at(u + step))[2] <= penalised + 1e-6 * (1 + penalised):
                step /= 2
            u, prediction, penalised = trial
        raise np.linalg.LinAlgError("no mode was found")

    def _by_effect(self, loadings: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add up a value of each row for each random effect, weighted by the row's loading on it."""
        return np.bincount(self.effects.ravel(), (loadings * values[:, None]).ravel())
