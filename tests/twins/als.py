"""One sweep of each method of the ALS family, with dense matrices. Factors change in place."""

import numpy as np

from tests.twins.bass import krons


def ridge_regression(design, y, ridge):
    return np.linalg.solve(design.T @ design + ridge * np.eye(design.shape[1]), design.T @ y)


def solve_rows(factor, column, design, y, ridge):
    for j in range(len(factor)):
        factor[j] = ridge_regression(design[column == j], y[column == j], ridge)


def selected(factors, index, skipped=None):
    return [factor[index[:, k]] for k, factor in enumerate(factors) if k != skipped]


def row_krons(rows):
    return krons([each[..., None] for each in rows])[..., 0]


def cp_sweep(factors, entries, ridge, weights=1):
    for k, factor in enumerate(factors):
        design = np.ones((len(entries), factor.shape[1])) * weights
        design *= np.prod(selected(factors, entries.index, k), axis=0)
        solve_rows(factor, entries.index[:, k], design, entries.value, ridge)


def tucker_sweep(factors, core, entries, ridge):
    """Returns the new core."""
    for k, factor in enumerate(factors):
        unfolded = np.moveaxis(core, k, 0).reshape(len(core), -1)
        design = row_krons(selected(factors, entries.index, k)) @ unfolded.T
        solve_rows(factor, entries.index[:, k], design, entries.value, ridge)
    design = row_krons(selected(factors, entries.index))
    return ridge_regression(design, entries.value, ridge).reshape(core.shape)


def spline_sweep(factors, basis, entries, ridge):
    """Returns the splines' coefficients. `basis` has a row for each entry."""
    design = row_krons([basis, np.prod(selected(factors, entries.index), axis=0)])
    coefficients = ridge_regression(design, entries.value, ridge).reshape(basis.shape[1], -1)
    cp_sweep(factors, entries, ridge, basis @ coefficients)
    return coefficients
