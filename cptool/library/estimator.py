"""The Python library: a class in scikit-learn's style for every registered method."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, overload

import numpy as np
import pyarrow as pa

from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.library.frames import cells_of, ids_of, one_row, rows_of, schema_of
from cptool.library.one_row import RowFinder
from cptool.library.parameters import Parameterised, signature_for
from cptool.methods.contract import StreamingMethod
from cptool.methods.registry import METHODS, method_class
from cptool.model.factors import components, explaining
from cptool.model.factors.exporting import export
from cptool.model.factors.tables import FactorTables
from cptool.model.model import Model
from cptool.model.queries.naming import ModeName, find_mode
from cptool.model.queries.recommending import Ranking, Recommender
from cptool.model.spec import Spec, streaming
from cptool.model.storage import PathLike, load_model, save_model
from cptool.model.training import folding
from cptool.model.training.fitting import fit_rows
from cptool.model.training.streaming import start_stream

if TYPE_CHECKING:
    import pandas as pd

Ids = Sequence[Any] | Mapping[str, Any]


class Estimator(Parameterised):
    """A tensor model over ids of any type.

    Throughout, `X` is a DataFrame, an (n, modes) array or a list of rows, and `y` has a value for
    each row, or several to make a mode `variable` of its columns. NaN is missing.

    Parameters
    ----------
    rank
        The number of components, or "auto".
    log
        Whether to model the logarithm of `y`.
    time
        The column of `X` that holds dates or numbers, by name or from 0; or a list of its parts.

    The others are those of `cptool.methods.settings.Settings` that the method uses.
    """

    method: ClassVar[str]
    _model: Model | None = None

    @property
    def model_(self) -> Model:
        """What was learned, with the ids, columns and units."""
        if self._model is None:
            raise _NotFitted(f"this {type(self).__name__} has learned nothing yet; call fit")
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def _adopt(self, model: Model) -> Self:
        if model is not self._model:
            self._model = model
            self._finder = RowFinder(model.encoder, adding=False)
            self._adder = RowFinder(model.encoder, adding=True)
            self._divisor = model.encoder.units.divisor
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model, "_finder": None, "_adder": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=None)
        self._adopt(state["_model"])

    def _recipe(self) -> Spec:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        given.pop("time", None)
        return Spec(self.method, log=bool(given.pop("log", False)), options=given)

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh and learn from these entries, with sweeps where the method has them."""
        spec = self._recipe()
        schema = schema_of(X, y, self.get_params()["time"], spec.kind.timed)
        return self._adopt(fit_rows(iter([rows_of(X, y, schema)]), schema, spec).model)

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Means, and the deviations of a new reading. An id never seen gets its mode's prior."""
        cells, shape = cells_of(self.model_, X)
        forecast = self.model_.forecast(cells, variance=return_std)
        mean = forecast.mean.reshape(shape)
        return (mean, forecast.std.reshape(shape)) if return_std else mean

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper bounds that hold a new reading with probability `level`."""
        cells, shape = cells_of(self.model_, X)
        lower, upper = self.model_.forecast(cells).bounds(level)
        return lower.reshape(shape), upper.reshape(shape)

    def predict_one(self, x: Ids) -> float:
        """The mean for one row, a sequence of ids or a dict by column; 0 before any learning."""
        if (model := self._model) is None:
            return 0.0
        if index := self._finder.find(x):
            return model.method.predict_one(index) * self._divisor.value
        if (mean := self.predict(one_row(x))).size > 1:
            raise CptoolError("the model has several variables; name one, or use predict")
        return float(mean.item())

    def score(self, X: Any, y: Any) -> float:
        """The coefficient of determination, averaged over the columns of `y`."""
        mean = self.predict(X).reshape(len(X), -1)
        value = np.asarray(y, float).reshape(mean.shape)
        error, spread = np.nanmean((value - mean) ** 2, axis=0), np.nanvar(value, axis=0)
        unexplained = np.divide(error, spread, out=np.sign(error), where=spread > 0)
        return float(1 - unexplained.mean())

    def fold_in(self, X: Any, y: Any, mode: ModeName, solver: str = "bayes") -> Self:
        """Add the nodes of `mode` that these entries name, and leave all others as they are.

        `mode` is a column's name or its number from 0. `solver` is bayes, lstsq or nnls.
        """
        model = self.model_
        folding.fold_in(model, rows_of(X, y, model.schema), find_mode(model.encoder, mode), solver)
        return self

    def recommend(
        self,
        mode: ModeName,
        given: Mapping[ModeName, Any] | None = None,
        *,
        each: ModeName | None = None,
        exclude: Any = None,
        top: int = 10,
        by: str = "mean",
        level: float = 0.9,
    ) -> "pd.DataFrame":
        """The `top` nodes of `mode`, `by` their mean or their lower or upper bound at `level`.

        `given` maps other modes to an id or a list of ids, and `each` names a mode all of whose
        ids are given. The rest are averaged over. Pairs in `exclude`, a table like X, are left out.
        """

        def excluded(columns: Any) -> list[list[pa.Array]]:
            return [ids_of(exclude, self.model_.schema, columns)]

        read = None if exclude is None else excluded
        recommender = Recommender(self.model_, mode, given or {}, each, read)
        return pa.Table.from_batches(recommender.tables(Ranking(top, by, level))).to_pandas()

    def explain(
        self, cell: Mapping[ModeName, Any], neighbours: int = 5, level: float = 0.9
    ) -> explaining.Explanation:
        """The prediction for a cell, given as an id by mode, split into biases and components."""
        return explaining.explain(self.model_, cell, neighbours, level)

    def factors(self, mode: ModeName) -> "pd.DataFrame":
        """A mode's labelled, normalised factors with their deviations, as `export` writes them."""
        tables = FactorTables(self.model_).tables(find_mode(self.model_.encoder, mode))
        return pa.Table.from_batches(tables).to_pandas()

    def export(self, folder: PathLike) -> None:
        """Write a table for each mode, the components' weights, and a figure."""
        export(self.model_, folder)

    def ids(self, mode: ModeName) -> list[str]:
        """A mode's ids in order of arrival, which is that of the rows of `to_tensorly`."""
        encoder = self.model_.encoder
        return list(encoder.labels(find_mode(encoder, mode)).to_pylist())

    def to_tensorly(self) -> Any:
        """A CPTensor whose reconstruction equals `predict`, before any log or probit link."""
        return components.to_tensorly(self.model_)

    def save(self, path: PathLike) -> None:
        """Write a model file, for `load` and for the commands."""
        save_model(self.model_, path)


class StreamingEstimator(Estimator):
    """An estimator that can go on learning."""

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn from each of these entries once, on top of all that was learned before."""
        spec, model = self._recipe(), self._model
        if model is None:
            schema = schema_of(X, y, self.get_params()["time"], spec.kind.timed)
            rows = rows_of(X, y, schema)
            if not len(rows):
                return self
            model = start_stream(spec, schema, lambda count: rows[:count])
        else:
            spec.check_against(model)
            rows = rows_of(X, y, model.schema)
        model.require_learnable(rows.value)
        method = streaming(model)
        method.learn(model.encoder.encode(rows, method.batch_size))
        model.entries += len(rows)
        return self._adopt(model)

    def learn_one(self, x: Ids, y: float) -> None:
        """`partial_fit` for one row, a sequence of ids or a dict by column, but far quicker."""
        model: Any = self._model
        learnable = model and (y in (0, 1) if model.binary else -inf < y < inf)
        if learnable and self._divisor.settled and (index := self._adder.find(x)):
            model.method.learn_one(index, y / self._divisor.value)
            model.encoder.count_one(index)
            model.entries += 1
        else:
            self.partial_fit(one_row(x), [y])


class _NotFitted(CptoolError, AttributeError):
    """An AttributeError too, so that `hasattr(estimator, "model_")` answers."""


@cache
def class_for(method: str) -> type[Estimator]:
    """The public class of a registered method, named as the method's own class is."""
    kind, listing = method_class(method), METHODS[method]
    base = StreamingEstimator if issubclass(kind, StreamingMethod) else Estimator
    fields = {
        "method": method,
        "__signature__": signature_for(kind),
        "__doc__": f"{listing.summary}.\n\n    {Estimator.__doc__}",
        "__module__": "cptool",
    }
    return type(listing.path.partition(":")[2], (base,), fields)


def load(path: PathLike) -> Estimator:
    """A model that `save` or a command wrote, as an instance of its method's class."""
    model = load_model(path)
    kind = class_for(model.name)
    saved = vars(model.method.settings) | {"log": model.encoder.units.log}
    saved["time"] = list(model.schema.time) or None
    return kind(**{name: saved[name] for name in kind.__signature__.parameters})._adopt(model)
