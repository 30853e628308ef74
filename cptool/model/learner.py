"""The one way in for values, and the one way out for forecasts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from cptool.entries import UNSEEN, Array, Cells, Entries, Prediction, random_sample
from cptool.likelihoods.choices import Choices
from cptool.likelihoods.forecast import AS_GIVEN
from cptool.likelihoods.ranges import Misfit
from cptool.likelihoods.scaling import LARGEST_VALUE, Scaling
from cptool.methods.contract import Method, State
from cptool.methods.settings import Settings
from cptool.model.scaled import BATCH, Scaled
from cptool.model.training.parts import Parts
from cptool.model.values.choosing import choose, chooses, remade, scaling_for
from cptool.model.values.opening import Opening

_NUMBERS = (float, int, np.floating, np.integer)
_NO_ROWS = np.zeros(0, np.int64)


class Learner(Scaled):
    """Leaves out outliers and makes the choices about values, if its method is one that `chooses`.

    A choice replaces `method` and `scaling`. `skipped` has the rows of the last call's outliers.
    """

    def __init__(self, method: Method, log: bool = False) -> None:
        self._log, self._columns, self._noise = log, method.variable_mode, method.settings.noise
        choices = Choices(root=(chooses(method) and method.settings.root) or 1)
        super().__init__(method, scaling_for(method, log, choices))
        self.opening = Opening(method.order, method.timed) if chooses(method) else None
        self.skipped, self._one = _NO_ROWS, np.zeros(1)

    @property
    def settings(self) -> Settings:
        """The method's, but with the noise that was asked for."""
        return replace(self.method.settings, noise=self._noise)

    def also_fitting(self, setting: str) -> tuple[Any, ...]:
        """More values of a setting that agree with the model: what was asked for, or chosen."""
        noises = self._noise, self.scaling.likelihood.kernel
        return {"noise": noises, "root": (self.scaling.choices.root,)}.get(setting, ())

    def _start(self, choices: Choices, blank: Method | None = None) -> None:
        if not blank or choices.yes_no or choices.series is not None:
            blank = remade(self.method, self.settings, self._columns, choices)
            if blank.online:
                blank.online.succeed(self.online)
        self._adopt(blank, scaling_for(blank, self._log, choices))

    def _choose(self, entries: Entries, afresh: bool, yes_no: bool = True) -> None:
        if afresh:
            self._start(Choices())
        with self.timing():
            self._start(choose(self.method, self._log, entries, yes_no), self.method)

    def _screen(self, entries: Entries) -> Array:
        """Widen the ranges by one batch, and return the rows of its outliers."""
        if not (ranges := self.scaling.ranges):
            return _NO_ROWS
        if len(outliers := ranges.learn_whole(entries)):
            self.scaling.transformed(entries.value[outliers])  # what it refuses stays refused
        return outliers

    def _scores(self, entries: Entries, held: Array | None) -> Prediction:
        learned = entries if held is None else entries[~held]
        opening, outliers, misfit, due = self.opening, _NO_ROWS, None, 0
        if opening is not None:
            due, outliers = self._open(opening, learned)
        if (ranges := self.scaling.ranges) and due < len(learned):
            later, misfit = ranges.learn(learned[due:] if due else learned, self.online.batch_size)
            if len(later) or misfit:
                self.scaling.transformed(learned.value)  # no later part may be refused
                outliers = np.append(outliers, due + later)
        stop = due + misfit.start if misfit else len(learned)
        if opening is not None and not opening.add(learned[:stop]):
            self.opening = None
        if not misfit:
            return self._around(outliers, entries, held)
        self.online.admit(learned)
        cut = stop if held is None or not stop else int(np.flatnonzero(~held)[stop])
        early, late = (None, None) if held is None else np.split(held, [cut])
        scores = [self._around(outliers, entries[:cut], early)] if cut else []
        skipped = self.skipped if cut else _NO_ROWS
        scores = [*self._suit(misfit, scores), self._scores(entries[cut:], late)]
        self.skipped = np.append(skipped, cut + self.skipped)
        return Prediction.join(scores)

    def _open(self, opening: Opening, entries: Entries) -> tuple[int, Array]:
        """If a choice is due, make it and learn the opening afresh.

        Returns how many of these entries it was made on, and the outliers among them.
        """
        self.scaling.transformed(entries.value)
        if not (due := opening.due_after(len(entries), self.online.batch_size)):
            return 0, _NO_ROWS
        self.online.admit(entries)
        past = opening.entries()
        first = Entries.join([past, entries[:due]]) if len(past) else entries[:due]
        self._choose(first, afresh=bool(len(past)))
        found = self._screen(first) - len(past)
        if len(past):
            self._around(found[found < 0] + len(past), past, None)
        return due, found[found >= 0]

    def _suit(self, misfit: Misfit, scores: list[Prediction]) -> list[Prediction]:
        """Let a node find units of its own. Returns the `scores` so far, for the new likelihood."""
        if self.method.variable_mode is not None:
            if self.scaling.variables:
                self.scaling.variables.forget(misfit.node)
            return scores
        scores = self._leave_yes_no(scores) if self.scaling.choices.yes_no else scores
        shared = self._carry_on(self.scaling.choices._replace(series=misfit.mode))
        self.scaling.part_series(shared, misfit.node)
        return scores

    def _carry_on(self, choices: Choices) -> Scaling:
        """Keep what the method has learned under other choices, and return the earlier scaling."""
        earlier, state = self.scaling, self.method.state()
        self._start(choices)
        self.method.restore(state)
        return earlier

    def _around(self, outliers: Array, entries: Entries, held: Array | None) -> Prediction:
        """Outliers are only forecast. A batch with one ends a call, so no later batch moves."""
        self.skipped, batch_size, turn = outliers, self.online.batch_size, None
        if not (len(outliers) or self.scaling.choices.yes_no):
            return super()._scores(entries, held)
        aside = np.zeros(len(entries), bool) if held is None else held.copy()
        places = np.flatnonzero(~aside)
        self.online.admit(entries[places])  # no later call may be refused
        self.skipped, starts = places[outliers], {*(outliers // batch_size + 1) * batch_size}
        aside[self.skipped] = True
        if len(other := np.flatnonzero(~(self.scaling.keeps(entries.value) | aside)[places])):
            starts.add(first := other[0] // batch_size * batch_size)
            turn = places[first] if first else 0
        cuts = [0, *(places[n] for n in sorted(starts) if 0 < n < len(places)), len(entries)]
        scores: list[Prediction] = []
        for rows in map(slice, cuts, cuts[1:]):
            if rows.start == turn:
                scores = self._leave_yes_no(scores)
            mask = aside[rows] if aside[rows].any() else None
            scores.append(super()._scores(entries[rows], mask))
        return Prediction.join(scores)

    def _leave_yes_no(self, scores: list[Prediction]) -> list[Prediction]:
        """Go on with Gaussian noise, from the tangent to the probit at a new cell's chance."""
        chances, posterior = [*map(self.scaling.likelihood.mean, scores)], self.online.posterior
        assert posterior
        now = None if posterior.span is None else np.array(posterior.span[1:])
        new = Cells(index=np.full((1, self.method.order), UNSEEN), time=now)
        chance, normal = self.predict(new).mean.item(), NormalDist()
        score, deviation = normal.inv_cdf(chance), math.sqrt(chance * (1 - chance))
        earlier = self._carry_on(Choices())
        self.scaling.take_over(earlier, chance, deviation, len(posterior.noise_variances()))
        self.online.rescale(slope := normal.pdf(score) / deviation, -slope * score)
        return [Prediction(it, it * (1 - it)) for it in chances]

    def _prepared(self, parts: Parts) -> Parts:
        if not chooses(self.method):
            return parts
        self.opening, sample = None, random_sample(parts, self.settings.seed, BATCH)
        self.scaling.transformed(sample.value)
        self.method.admit(sample)
        for yes_no in (True, False):  # the sample may have missed the one value that is neither
            self._choose(sample, afresh=not yes_no, yes_no=yes_no)
            found = [self._screen(part) for part in parts]
            kept = parts
            if any(map(len, found)):
                kept = Parts()
                for part, outliers in zip(parts, found, strict=True):
                    kept.append(part.without(outliers))
            if not self.scaling.choices.yes_no or all(
                self.scaling.keeps(p.value).all() for p in kept
            ):
                break
        return kept

    def to_fold_in(self, entries: Entries) -> Entries:
        """The entries but for outliers. The choices are final now, or new nodes would be lost."""
        self.opening = None
        return entries.without(self._screen(entries))

    def takes_one(self, value: Any) -> bool:
        """Whether `learn_one` can have this value, which nothing will then refuse."""
        scaling = self.scaling
        usual = isinstance(value, _NUMBERS) and -LARGEST_VALUE < value < LARGEST_VALUE
        settled = scaling.overall.settled and not self._log
        return bool(usual and settled and scaling.likelihood.takes(value))

    def learn_one(self, index: list[int], value: float) -> None:
        """`learn` at a speed where each call of a Python function counts."""
        method, scaling, one = self._online or self.online, self.scaling, self._one
        overall, residuals, opening = scaling.overall, scaling.residuals, self.opening
        one[0] = value = modelled = float(value)
        variables, ranges = scaling.variables, scaling.ranges
        units = variables.fixed_units(index[variables.mode]) if variables else AS_GIVEN
        quick = units and (opening is None or not opening.due_after(1, 1))
        if not (units and quick and (not ranges or ranges.learn_one(index, value))):
            self.learn(Entries(index=np.array([index]), value=one.copy()))
            return
        if not self._plain:
            one[0] = modelled = (scaling.transform.forward(one).item() - units[0]) / units[1]
        if not overall.survey(one, 1):
            method.rescale(*scaling.revise(one))
        scaled = (modelled - overall.centre) * (1 / overall.scale)
        score = method.learn_one(index, scaled)
        if residuals is not None:
            if residuals.seen == residuals.due:
                residuals.add_one(scaled, score, overall.centre, overall.scale)
            residuals.seen += 1
        if opening is not None:
            opening.add_one(index, value)

    def forget(self, mode: int, index: Array) -> None:
        self.method.forget(mode, index)
        self.scaling.forget(mode, index)
        if self.opening is not None:
            rows = self.opening.rows[~np.isin(self.opening.rows[:, mode], index)]
            self.opening = Opening(self.method.order, self.method.timed, rows)

    def undo_point(self, entries: Entries | None = None) -> Callable[[], None]:
        """A call that puts back the scaling, and what learning `entries` changes in the method."""
        # Residuals are many, and come only after the last refusal.
        state = {
            name: it if name == "residuals" else it.copy() for name, it in self.state().items()
        }
        parts = vars(self).copy()
        undo_method = None if entries is None else self.online.undo_point(entries)

        def undo() -> None:
            vars(self).update(parts)
            self._restore_parts(state)
            if undo_method:
                undo_method()

        return undo

    def state(self) -> State:
        """All but the method's."""
        opening = {} if self.opening is None else {"opening": self.opening.rows}
        return self.scaling.state() | opening

    def restore(self, state: Mapping[str, Array]) -> None:
        """Into a new learner, before its method is restored."""
        if "choices" in state:
            self._start(Choices.restored(state["choices"]), self.method)
        self._restore_parts(state)

    def _restore_parts(self, state: Mapping[str, Array]) -> None:
        self.scaling.restore(state)
        method, rows = self.method, state.get("opening")
        self.opening = None if rows is None else Opening(method.order, method.timed, rows)
