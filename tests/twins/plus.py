"""bscp-plus and its sweeps as their equations read: float64, a node and an entry at a time."""

import numpy as np


def slopes_and_mean(means):
    factors = np.array(means)[:, :-1]
    slopes = [np.append(np.delete(factors, k, 0).prod(0), 1) for k in range(len(means))]
    return slopes, factors.prod(0).sum() + sum(mean[-1] for mean in means)


def kalman_step(means, covariances, value, noise):
    slopes, mean = slopes_and_mean(means)
    gains = [covariance @ slope for covariance, slope in zip(covariances, slopes, strict=True)]
    total = noise + sum(map(np.dot, gains, slopes))
    return (
        [m + gain * (value - mean) / total for m, gain in zip(means, gains, strict=True)],
        [p - np.outer(gain, gain) / total for p, gain in zip(covariances, gains, strict=True)],
    )


def swap_prior(mean, covariance, old, new):
    (old_mean, old_covariance), (new_mean, new_covariance) = old, new
    own, gone, added = map(np.linalg.inv, (covariance, old_covariance, new_covariance))
    swapped = np.linalg.inv(own - gone + added)
    return swapped @ (own @ mean - gone @ old_mean + added @ new_mean), swapped


def expectations(means, covariances, value):
    """E[z z'] and E[(value - the biases) z], for z = (the product of these nodes' factors, 1)."""
    size = len(means[0])
    # Each node as (u, 1, bias), so that every expectation is an element of its second moments.
    seconds = []
    for mean, covariance in zip(means, covariances, strict=True):
        wide = np.insert(np.insert(covariance, size - 1, 0, 0), size - 1, 0, 1)
        centre = np.insert(mean, size - 1, 1)
        seconds.append(wide + np.outer(centre, centre))
    outer = np.prod([second[:size, :size] for second in seconds], axis=0)
    target = value * outer[-1]
    for k in range(len(means)):
        rows = [second[size if k == n else size - 1, :size] for n, second in enumerate(seconds)]
        target = target - np.prod(rows, axis=0)
    return outer, target


def smooth(precisions, targets, times, rates, variances):
    """Means and covariances of a reverting walk's states, by one dense solve."""
    count, size = targets.shape
    distances = np.abs(times[:, None] - times)
    prior = np.zeros((count, size, count, size))
    evidence = np.zeros_like(prior)
    for r in range(size):
        prior[:, r, :, r] = variances[r] * np.exp(-rates[r] * distances)
    for t in range(count):
        evidence[t, :, t, :] = precisions[t]
    flat = (count * size, count * size)
    covariance = np.linalg.inv(np.linalg.inv(prior.reshape(flat)) + evidence.reshape(flat))
    blocks = covariance.reshape(prior.shape)[range(count), :, range(count), :]
    return (covariance @ targets.ravel()).reshape(count, size), blocks
