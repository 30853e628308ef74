"""Choosing, from some entries, how a model takes its values. docs/values.md gives the rules."""

from dataclasses import replace

import numpy as np

from cptool.entries import Entries
from cptool.kernels.ranges import LONG
from cptool.likelihoods.choices import (
    Choices,
    is_yes_no,
    moves_more_when_high,
    root_for,
    series_mode,
)
from cptool.likelihoods.ranges import Ranges
from cptool.likelihoods.residuals import Residuals
from cptool.likelihoods.scaling import Scaling
from cptool.likelihoods.transforms import Root
from cptool.methods.contract import Method
from cptool.methods.plus.tuning import MOST_SWEEPS
from cptool.methods.settings import AUTO, Settings
from cptool.model.scaled import Scaled

_TRIAL_VISITS = 1_000_000  # to entries, in all sweeps: exact data need many to show it
_FEWEST_FOR_A_TRIAL = 500  # a fifth of fewer cannot overrule the skew


def chooses(method: Method) -> bool:
    return "root" in method.uses


def scaling_for(method: Method, log: bool, choices: Choices) -> Scaling:
    """With the parts that the method's settings leave on."""
    scaling = Scaling(method.likelihood, method.units, method.variable_mode, log, choices)
    settings = method.settings
    if chooses(method):
        scaling.limited = settings.limits == AUTO and not method.likelihood.link
        free = settings.biases is not False and (choices.yes_no or not method.likelihood.link)
        watches = free and method.variable_mode is None and settings.scales == AUTO
        if watches or scaling.limited or choices.yes_no or settings.outliers != "keep":
            scaling.ranges = _ranges(method, method.variable_mode, watches)
        if settings.noise == AUTO:
            scaling.residuals = Residuals()
    return scaling


def _ranges(method: Method, mode: int | None, watches: bool = False) -> Ranges:
    return Ranges(method.order, mode, method.settings.outliers != "keep", method.timed, watches)


def remade(method: Method, settings: Settings, columns: int | None, choices: Choices) -> Method:
    """A method of the same kind that has learned nothing. `columns` is a wide table's mode."""
    settings = replace(settings, noise="binary") if choices.yes_no else settings
    new = type(method)(
        method.order, settings, columns if choices.series is None else choices.series
    )
    new.features = method.features
    return new


def choose(blank: Method, log: bool, entries: Entries, yes_no: bool = True) -> Choices:
    """What the settings of a `blank` method leave open, judged without the outliers."""
    settings, mode, series = blank.settings, blank.variable_mode, None
    if blank.likelihood.link or settings.biases is False:  # plain CP is of the values as given
        return Choices(settings.root or 1)
    usual = _without_outliers(blank, mode, entries)
    plain = not log and settings.root is None
    if yes_no and plain and settings.noise == AUTO and is_yes_no(usual.value):
        return Choices(yes_no=True)
    if mode is None and settings.scales == AUTO:
        modelled = replace(usual, value=np.log(usual.value)) if log else usual
        series = series_mode(modelled)
        mode = series = _late_series(usual) if series is None else series
        if series is not None:
            usual = _without_outliers(blank, mode, entries)
    choices = Choices(settings.root or 1, series=series)
    variable = None if mode is None else usual.index[:, mode]
    if plain and (root := root_for(usual.value, variable)) > 1:
        rooted = choices._replace(root=root)
        if len(usual) < _FEWEST_FOR_A_TRIAL or _beats(rooted, choices, usual, blank):
            return rooted
    if plain and blank.timed and moves_more_when_high(usual, variable):
        return choices._replace(root=2)
    return choices


def _without_outliers(method: Method, mode: int | None, entries: Entries) -> Entries:
    return entries.without(_ranges(method, mode).outliers_among(entries))


def _late_series(entries: Entries) -> int | None:
    """The mode of a series that begins too late in these entries to weigh among them."""
    ranges = Ranges(entries.order, None, screens=False, timed=False, watches=True)
    misfit = ranges.learn(entries, LONG)[1]
    return misfit and misfit.mode


def _beats(rooted: Choices, plain: Choices, entries: Entries, blank: Method) -> bool:
    """On a fifth set aside, by the error in roots: that in the values hangs on a few peaks."""
    sweeps = min(_TRIAL_VISITS // len(entries) + 1, blank.settings.sweeps or MOST_SWEEPS)
    settings = replace(blank.settings, sweeps=sweeps, device=None, scheduler=None)
    held = np.random.default_rng(settings.seed).random(len(entries)) < 0.2
    root, errors = Root(rooted.root).forward, []
    for choices in (rooted, plain):
        method = remade(blank, settings, blank.variable_mode, choices)
        scaling = Scaling(method.likelihood, method.units, method.variable_mode, False, choices)
        score = Scaled(method, scaling).fit_holding_out(entries, held).score.mean
        roots = score if choices is rooted else root(score.clip(0))
        errors.append(np.square(roots - root(entries.value[held])).sum())
    return bool(errors[0] < errors[1])
