"""What the public classes can do, in scikit-learn's style."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import pyarrow as pa

from cptool.data.reading.keyed import KeyedReader
from cptool.data.rows import Input
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.library.base import Base, guarded
from cptool.library.frames import (
    answers_for,
    features_of,
    frame_of,
    ids_of,
    one_row,
    rows_of,
    values_of,
)
from cptool.library.tensors import tensor_of
from cptool.model import forgetting
from cptool.model.factors import components, explaining
from cptool.model.factors.exporting import export
from cptool.model.factors.seasons import Seasons
from cptool.model.factors.tables import FactorTables
from cptool.model.factors.view import FactorView
from cptool.model.faults.alerts import SCORE, Alerts
from cptool.model.faults.detecting import Detection
from cptool.model.features.placing import add_features, check_features, place_by_features
from cptool.model.model import Model
from cptool.model.queries.matching import Matches
from cptool.model.queries.naming import ModeName, find_mode
from cptool.model.queries.recommending import Ranking, Recommender
from cptool.model.queries.similar import similar
from cptool.model.series.forecasting import Forecaster
from cptool.model.storage import PathLike, save_model
from cptool.model.training import folding
from cptool.model.training.fitting import fit_rows
from cptool.model.training.streaming import start_stream
from cptool.model.values.remarks import remarks_on_values

if TYPE_CHECKING:
    import pandas as pd

Length = float | str | timedelta
Ids = Sequence[Any] | Mapping[str, Any]


class Estimator(Base):
    """A tensor model over ids of any type. Any calls may be made from any threads.

    Throughout, `X` is a DataFrame, an (n, modes) array or a list of rows, and `y` has a value for
    each row, or several to make a mode `variable` of its columns. NaN is missing.
    With no `y`, `X` is a log of events. `features` is a table, or a list of tables, each with the
    ids of one mode under its name.
    """

    @guarded
    def fit(self, X: Any, y: Any = None, features: Any = None) -> Self:
        """Start afresh and learn from these entries, with sweeps where the method has them.

        With no `y`, `X` may also be a whole tensor: an array of three or more dimensions.
        """
        spec = self._spec()
        if y is None and len(getattr(X, "shape", ())) > 2:
            schema, rows, ids = tensor_of(X, self.missing, self.time, spec.kind.timed)
        else:
            schema, ids = self._schema(X, y, spec), []
            rows = iter([rows_of(X, y, schema)])
        tables = features_of(features, schema)
        outcome = fit_rows([Input("X", rows)], schema, spec, features=tables, first_ids=ids)
        return self._adopt(outcome.model)

    @overload
    def predict(self, /, X: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, /, X: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    @guarded
    def predict(self, /, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Means, and the deviations of a new reading. An id never seen gets its mode's prior."""
        if not return_std:
            return answers_for(self.model_, X, lambda it: [it.mean], variance=False)[0]
        mean, std = answers_for(self.model_, X, lambda it: [it.mean, it.std])
        return mean, std

    @guarded
    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper bounds that hold a new reading with probability `level`."""
        lower, upper = answers_for(self.model_, X, lambda it: it.bounds(level))
        return lower, upper

    def predict_one(self, x: Ids) -> float:
        """The mean for one row, a sequence of ids or a dict by column; 0 before any learning."""
        with self._lock:
            if (model := self._model) is None:
                return 0.0
            if not model.occurrence.ones and (index := self._finder.find(x)):
                return model.learner.predict_one(index)
        if (mean := self.predict(one_row(x))).size > 1:
            raise CptoolError("the model has several variables; name one, or use predict")
        return float(mean.item())

    @guarded
    def score(self, X: Any, y: Any) -> float:
        """The coefficient of determination, averaged over the columns of `y`."""
        value = values_of(X, y, self._with_codes(self.model_.schema))
        mean = self.predict(X).reshape(value.shape)
        if not (scored := ~np.isnan(value + mean).all(axis=0)).any():
            raise CptoolError("y has no readings to score")
        value, mean = value[:, scored], mean[:, scored]
        error, spread = np.nanmean((value - mean) ** 2, axis=0), np.nanvar(value, axis=0)
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(1 - unexplained.mean())

    @guarded
    def forecast(
        self, ahead: Length, level: float = 0.9, step: Length | None = None
    ) -> "pd.DataFrame":
        """Every series at each of the next steps: a number of them, or those within a duration.

        A duration is a timedelta, or text such as "36h". `step` replaces the data's own.
        """
        tables = Forecaster(self.model_, ahead, step).tables(level, typed=True)
        return pa.Table.from_batches(tables).to_pandas()

    @guarded
    def detect(self, X: Any, y: Any, top: int | None = None) -> "pd.DataFrame":
        """The spikes, shifts and stuck readings in these entries, most surprising first.

        It fits models of its own with these parameters, and leaves the estimator as it is.
        """
        spec = self._spec()
        schema = self._schema(X, y, spec)
        return Detection(rows_of(X, y, schema), schema, spec, top).table(typed=True).to_pandas()

    @guarded
    def fold_in(
        self,
        X: Any = None,
        y: Any = None,
        mode: ModeName = 0,
        solver: str = "bayes",
        features: Any = None,
    ) -> Self:
        """Add the nodes of `mode` that these entries name, and leave all others as they are.

        `mode` is a column's name or its number from 0. `solver` is bayes, lstsq or nnls.
        """
        model = self.model_
        rows = None if X is None else rows_of(X, y, self._with_codes(model.schema))
        tables = features_of(features, model.schema)
        folding.fold_in(model, rows, find_mode(model.encoder, mode), solver, tables)
        return self

    @guarded
    def forget(self, ids: Mapping[ModeName, Any]) -> Self:
        """Remove these ids, one or a list for each mode, and their nodes. Then `save` the model."""
        forgetting.forget(model := self.model_, ids)
        self._model = None  # so that nothing finds a row by an id that it remembers
        forgetting.name_older_copies(model.stamps)
        return self._adopt(model)

    @guarded
    def similar(
        self, given: Mapping[ModeName, Any], *, top: int = 10, labels: Any = None
    ) -> "pd.DataFrame":
        """The `top` ids most like a given one, or each of a list, with any `labels` of theirs."""
        reader = KeyedReader(self.model_.encoder.modes)
        return frame_of(similar(self.model_, given, top, labels, reader))

    @guarded
    def recommend(
        self,
        mode: ModeName,
        given: Mapping[ModeName, Any] | None = None,
        *,
        each: ModeName | None = None,
        exclude: Any = None,
        exclude_by: ModeName | None = None,
        among: Any = None,
        labels: Any = None,
        top: int = 10,
        by: str = "best",
        level: float = 0.9,
    ) -> "pd.DataFrame":
        """The `top` nodes of `mode`, `by` best, mean, or the lower or upper bound at `level`.

        `given` maps other modes to an id or a list of ids, and `each` names a mode all of whose
        ids are given. The rest are averaged over. Pairs in `exclude`, a table like X, are left out;
        `exclude_by` says whose, if several modes are given. `among` has the ids to choose from,
        and `labels` is a table of ids whose other columns are added.
        """

        def excluded(columns: Any) -> list[list[pa.Array]]:
            return [ids_of(exclude, self.model_.schema, columns)]

        read = None if exclude is None else excluded
        recommender = Recommender(
            self.model_, mode, given or {}, each, read, exclude_by, among, labels
        )
        return frame_of(recommender.tables(Ranking(top, by, level)))

    @guarded
    def explain(
        self, cell: Mapping[ModeName, Any], neighbours: int = 5, level: float = 0.9
    ) -> explaining.Explanation:
        """The prediction for a cell, given as an id by mode, split into biases and components."""
        return explaining.explain(self.model_, cell, neighbours, level)

    @guarded
    def factors(self, mode: ModeName) -> "pd.DataFrame":
        """A mode's labelled, normalised factors with their deviations, as `export` writes them."""
        tables = FactorTables(self.model_).tables(find_mode(self.model_.encoder, mode))
        return pa.Table.from_batches(tables).to_pandas()

    @guarded
    def seasons(self) -> "pd.DataFrame":
        """Each series' seasonal profiles, as `export` writes them; empty if there are none."""
        tables = list(Seasons(FactorView.of(self.model_, "seasons")).profile_tables())
        return (pa.Table.from_batches(tables) if tables else pa.table({})).to_pandas()

    @guarded
    def export(self, folder: PathLike) -> None:
        """Write a table for each mode, the components' weights, and a figure."""
        export(self.model_, folder)

    @guarded
    def ids(self, mode: ModeName) -> list[str]:
        """A mode's ids in order of arrival, which is that of the rows of `to_tensorly`."""
        encoder = self.model_.encoder
        return list(encoder.labels(find_mode(encoder, mode)).to_pylist())

    @guarded
    def to_tensorly(self) -> Any:
        """A CPTensor of the score before limits. Its `scale` is value, log, probit or a root."""
        return components.to_tensorly(self.model_)

    @guarded
    def remarks(self) -> list[str]:
        """What the model chose about its values, and the outliers that it left out."""
        return remarks_on_values(self.model_)

    @guarded
    def save(self, path: PathLike) -> None:
        """Write a model file, for `load` and for the commands."""
        save_model(self.model_, path)


class StreamingEstimator(Estimator):
    """An estimator that can go on learning."""

    @guarded
    def partial_fit(self, X: Any, y: Any = None, features: Any = None) -> Self:
        """Learn from each of these entries once, on top of all that was learned before."""
        self._learn(X, y, features=features)
        return self

    @guarded
    def alerts(self, X: Any, y: Any, score: float = SCORE) -> "pd.DataFrame":
        """`partial_fit`, which returns the entries that were `score` deviations off or more."""
        tables: list[pa.RecordBatch] = []
        self._learn(X, y, lambda model: Alerts(model, tables.append, score, typed=True))
        return (tables[0] if tables else pa.table({})).to_pandas()

    def _learn(
        self, X: Any, y: Any, alerts: Callable[[Model], Alerts] | None = None, features: Any = None
    ) -> None:
        model, parameters = self._model, self.get_params()
        if model is None:
            spec = self._spec()
            schema = self._schema(X, y, spec)
            rows = rows_of(X, y, schema)
            if not len(rows):
                return
            model = start_stream(spec, schema, lambda count: rows[:count])
        else:
            if parameters != self._checked:
                self._spec().check_against(model)
            rows = rows_of(X, y, self._with_codes(model.schema))
        matches, tables = Matches(model.encoder), features_of(features, model.schema)
        check_features(tables, model.method, model.name)
        with model.changing(rows) as entries:
            matches.count(rows.ids, entries.index)
            forecast = model.learn(entries)
            if alerts:
                alerts(model).check(rows, entries, forecast)
        if tables:
            add_features(model.encoder, tables)
            place_by_features(model)
        # Where call after call brings new ids, that is the way of the stream, and is said once.
        matches.remark("new entries", but=self._unmatched)
        self._unmatched = matches.failing()
        self._adopt(model)._checked = parameters

    def learn_one(self, x: Ids, y: Any = None) -> None:
        """`partial_fit` for one row, a sequence of ids or a dict by column, but far quicker."""
        with self._lock:
            model = self._model
            try:
                if model and model.occurrence.ones and model.schema.events:
                    plain, y = True, 1
                else:
                    plain = bool(model and model.learner.takes_one(y) and y not in self._codes)
                if model and plain and (index := self._adder.find(x)):
                    model.learn_one(index, y)
                    return
            except BaseException:
                self._forget_uncounted()
                raise
            values = [np.nan if y is np.ma.masked else y]  # NumPy warns of that one in a list
            self.partial_fit(one_row(x), None if y is None and self._model is None else values)
