"""The equations of long series, with dense matrices."""

import numpy as np

from cptool.kernels.time import tuning
from cptool.methods.time.series.tuning import SHORTEST_SWING, SWING_RATIO

SPANS = SHORTEST_SWING * SWING_RATIO ** np.arange(4)
SEEN = np.array([1.0, 0, 1, 1, 1, 1])


def transition(variances, gap=1):
    """Of the level, the slope and the four swings: the matrix, and the covariance that is added."""
    kept = np.exp(-gap / SPANS)
    matrix = np.diag([1, 1, *kept])
    matrix[0, 1] = gap
    return matrix, np.diag(variances[:6] * [gap, gap, *(1 - kept**2)])


def course_covariance(variances, steps, first_level=10):
    """Of a series' own course at these steps."""
    state = np.diag([first_level, variances[7], *variances[2:6]])
    covariance, across = np.zeros((len(steps), len(steps))), np.zeros((6, 0))
    for t, gap in enumerate(np.diff(steps, prepend=steps[0])):
        matrix, fresh = transition(variances, gap)
        state = matrix @ state @ matrix.T + fresh
        across = np.column_stack([matrix @ across, state @ SEEN])
        covariance[t, : t + 1] = covariance[: t + 1, t] = SEEN @ across
    return covariance


def smooth(variances, steps, values, weights):
    """The mean and covariance of the course, and the log likelihood of the readings."""
    prior, seen = course_covariance(variances, steps), weights > 0
    readings = prior[np.ix_(seen, seen)] + np.diag(variances[6] / weights[seen])
    gain = np.linalg.solve(readings, prior[seen]).T
    fit = values[seen] @ np.linalg.solve(readings, values[seen]) + np.linalg.slogdet(readings)[1]
    return gain @ values[seen], prior - gain @ prior[seen], -fit / 2


def chain_precision(blocks, variances, links):
    """Of all the vectors of a chain, each with the precision of its block."""
    count, size = links.shape
    steps = np.eye(count * size) - np.diag(links[1:].ravel(), -size)
    precision = steps.T / (variances * (1 - links**2)).ravel() @ steps
    for t, block in enumerate(blocks):
        precision[t * size : (t + 1) * size, t * size : (t + 1) * size] += block
    return precision


def filter_steps(model, grid):
    """Each reading's mean from before, for whole steps that follow the model's last."""
    size, seasonal, period = len(model.rest), int(model.limits[0]), len(model.phases)
    mean, covariance = model.state[0, :size].copy(), model.state[1:, :size].copy()
    rows, days, weeks = (it[1:].astype(float) for it in (model.rows, model.days, model.weeks))
    own, doubts = rows[:, :6].copy(), rows[:, 8:56].reshape(-1, 6, 8)[..., :6].copy()
    variances, counts, waiting = rows[:, 56:64], rows[:, 65].copy(), rows[:, 68]
    step, found = int(model.clock[0]), []
    for column in grid.T:
        slopes = (model.loadings[1:] * model.phases[step % period])[:, :size]
        day, week = step % period, step % weeks.shape[1]
        for s, slope in enumerate(slopes):
            error = waiting[s] - days[s, day] - weeks[s, week] - slope @ mean - own[s] @ SEEN
            variance = SEEN @ doubts[s] @ SEEN + variances[s, 6] * model.noises[day]
            paces = np.array([period, weeks.shape[1]])
            paces = np.maximum(paces / (counts[s] + paces), tuning.LEAST_PROFILE_PACE)
            paces *= 1, tuning.WEEK_PACE * (weeks.shape[1] > period)
            gain = doubts[s] @ SEEN / (variance * (1 + paces.sum()))
            own[s], doubts[s] = own[s] + gain * error, doubts[s] - np.outer(gain, SEEN @ doubts[s])
            most = tuning.MOST_DEVIATION * np.sqrt(variance)
            deviation = (slope * mean * (1 - model.kept))[:seasonal].sum().clip(-most, most)
            days[s, day] += paces[0] * (error + deviation) / (1 + paces.sum())
            weeks[s, week] += paces[1] * (error + deviation) / (1 + paces.sum())

        step, waiting, counts = step + 1, column, counts + 1
        kept = np.where((np.arange(size) < seasonal) & (step % period > 0), 1, model.kept)
        mean, covariance = (
            mean * kept,
            model.rest + (covariance - model.rest) * np.outer(kept, kept),
        )
        day, week = step % period, step % weeks.shape[1]
        for s, slope in enumerate((model.loadings[1:] * model.phases[day])[:, :size]):
            matrix, fresh = transition(variances[s])
            own[s], doubts[s] = matrix @ own[s], matrix @ doubts[s] @ matrix.T + fresh
            found.append(days[s, day] + weeks[s, week] + slope @ mean + own[s] @ SEEN)
            variance = SEEN @ doubts[s] @ SEEN + variances[s, 6] * model.noises[day]
            gain = covariance @ slope / (slope @ covariance @ slope + variance)
            mean = mean + gain * (column[s] - found[-1])
            covariance = covariance - np.outer(gain, slope @ covariance)
    return np.array(found)
