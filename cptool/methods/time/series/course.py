"""Each series' own level, slope and swings, and its noise."""

import numpy as np

from cptool.entries import Array
from cptool.kernels.time.course import (
    CARRIED,
    FRESH,
    KEPT,
    LEVEL,
    NOISE,
    PARTS,
    SLOPE,
    WIDTH,
)
from cptool.kernels.time.course_smoother import (
    TAPE_LENGTH,
    Courses,
    Smoothed,
    course_smoother_kernel,
)
from cptool.methods.shared.node_table import aligned_zeros
from cptool.methods.time.series import tuning
from cptool.methods.time.series.draws import Random

_SPANS = np.append([np.inf, np.inf], tuning.SHORTEST_SWING * tuning.SWING_RATIO ** np.arange(4))
_FIRST_SHARES = 1e-4, 1e-8, 0.15, 0.15, 0.1, 0.05, 0.5  # of what the other parts leave


def moves_over(gaps: Array) -> Array:
    moves = np.zeros((len(gaps), 2 * WIDTH))
    moves[:, KEPT : KEPT + PARTS] = kept = np.exp(-gaps[:, None] / _SPANS)
    moves[:, FRESH : FRESH + PARTS] = np.where(np.isinf(_SPANS), gaps[:, None], 1 - kept**2)
    moves[:, CARRIED] = gaps
    return moves


_PER_STEP = np.append(moves_over(np.ones(1))[0, FRESH : FRESH + PARTS], 1)


class Local:
    """The variances are found by MacKay's updates, with the courses integrated out."""

    def __init__(self, rng: Random, steps: Array, noise: Array, slopes: Array) -> None:
        """`noise` is what the other parts leave of each series, and `slopes` their trends."""
        gaps, which = np.unique(np.diff(steps), return_inverse=True)
        self._moves, self._gaps = moves_over(np.append(1e9, gaps)), np.append(0, which + 1)
        self._moves[0, [FRESH + LEVEL, FRESH + SLOPE, CARRIED]] = 0  # their start is not a step
        self._rng = rng
        self.variances = np.column_stack([np.outer(noise, _FIRST_SHARES), slopes**2])
        shape = len(noise), len(steps)
        self.mean, self.variance, self._draw = np.zeros((3, *shape), np.float32)
        self._tape = aligned_zeros(len(steps), TAPE_LENGTH, np.float64)
        self._evidence = np.zeros((len(noise), 2 * WIDTH))

    @property
    def noise(self) -> Array:
        return self.variances[:, NOISE]

    def draw(self, values: Array, weights: Array, learning: bool) -> Array:
        """One draw, where there are readings. While `learning` it sets `mean` and `variance`."""
        self._rng.standard_normal(dtype=np.float32, out=self._draw)
        courses = Courses(
            values=values,
            weights=weights,
            variances=self.variances,
            moves=self._moves,
            gaps=self._gaps,
        )
        found = Smoothed(
            mean=self.mean, variance=self.variance, draw=self._draw, evidence=self._evidence
        )
        course_smoother_kernel()(courses, found, self._tape, 1 + learning)
        if learning:
            self._learn()
        return self._draw

    def _learn(self) -> None:
        variances = self.variances[:, : NOISE + 1]
        shown, expected = self._evidence.reshape(-1, 2, WIDTH).swapaxes(0, 1)[..., : NOISE + 1]
        shown, expected = variances * shown, variances * expected.clip(0)
        # Each series leans on the others for how its variance is shared among the parts.
        sizes = (variances @ _PER_STEP)[:, None]
        usual = np.exp(np.log(variances / sizes).mean(axis=0)) * sizes
        pooling = tuning.POOLING * (1 - 1 / len(variances)) + 1e-9
        ratio = (shown + pooling * usual / variances) / (expected + pooling)
        variances *= ratio.clip(1 / tuning.MOST_CHANGE, tuning.MOST_CHANGE)
        # With less noise, the other parts could not move away from the local course's last draw.
        sizes = (variances @ _PER_STEP).clip(tuning.LEAST_NOISE)
        least = np.append(np.full(PARTS, 1e-12), tuning.LEAST_NOISE_SHARE)
        np.maximum(variances, np.outer(sizes, least), out=variances)
