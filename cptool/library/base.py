"""What holds a public class together: its parameters, its model and its lock."""

import copy
import functools
import re
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar, dataclass_transform

from cptool.data.columns import Columns, Schema
from cptool.data.values.missing_codes import SURE_CODES
from cptool.data.values.numbers import any_reading
from cptool.errors import CptoolError
from cptool.library.frames import schema_of
from cptool.library.one_row import RowFinder
from cptool.memory import OutOfMemory
from cptool.methods.registry import METHODS
from cptool.methods.settings import Settings
from cptool.model.model import Model
from cptool.model.spec import Spec

Owner = TypeVar("Owner", bound="Base")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def guarded(
    call: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Make a method hold the lock, and word its errors for Python and not for the commands."""

    @functools.wraps(call)
    def run(self: Owner, /, *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            with self._lock:
                return call(self, *given, **named)
        except CptoolError as error:
            text = str(error).replace("`cptool ", "`")
            flag = r"(?<!\S)--([a-z-]+)"
            error.args = (re.sub(flag, lambda found: f"`{found[1].replace('-', '_')}`", text),)
            raise
        except MemoryError as error:
            raise OutOfMemory(error) from error

    return run


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Fields:
    """Makes each subclass a dataclass, in a way that editors and mypy can see."""

    method: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("cptool."):  # a user's subclass may have its own __init__
            dataclass(cls, kw_only=True, eq=False, repr=False)
        names = {listing.class_name: name for name, listing in METHODS.items()}
        if cls.__name__ in names:
            cls.method = names[cls.__name__]


class Base(_Fields):
    """The fields are the parameters. As in scikit-learn, they are unchecked until they are used."""

    seed: int = Settings.seed
    log: bool = False
    """Whether to model the logarithm of `y`."""
    time: str | int | list[str] | list[int] | None = None
    """The column of `X` that holds dates or numbers, by name or from 0; or a list of its parts."""
    missing: float | str | list[float | str] | None = None
    """Values of `y` that mean missing. With "none", no code such as -999 is looked for."""

    def __post_init__(self) -> None:
        self._codes: Collection[float | None] = ()
        self._unmatched: Collection[int] = ()
        self._model: Model | None = None
        self._lock = threading.RLock()

    @property
    def model_(self) -> Model:
        """What was learned, with the ids, columns and units."""
        if self._model is None:
            raise _NotFitted(f"this {type(self).__name__} has learned nothing yet; call fit")
        return self._model

    @property
    def n_features_in_(self) -> int:
        """How many columns X had."""
        return len(self.model_.schema.index + self.model_.schema.time)

    def _adopt(self, model: Model | None) -> Self:
        if model and model is not self._model:
            self._model = model
            self._checked: dict[str, Any] = {}  # the parameters last found to agree with it
            self._finder, self._adder = RowFinder(model, False), RowFinder(model, True)
            self._codes = SURE_CODES | {*map(any_reading, self._with_codes(model.schema).missing)}
        return self

    def _schema(self, X: Any, y: Any, spec: Spec) -> Schema:
        """Of a new model. With no `y`, a class that can learn a log of events takes X as one."""
        events = hasattr(self, "events") and (self.events or y is None)
        return self._with_codes(schema_of(X, y, self.time, spec.kind.timed, events))

    def _with_codes(self, schema: Schema) -> Schema:
        codes: Any = self.missing
        if codes is None:
            return schema
        return replace(schema, missing=schema.columns(Columns(missing=codes)).missing)

    def _forget_uncounted(self) -> None:
        self.model_.encoder.forget_uncounted()
        self._adder = RowFinder(self.model_, True)

    def _spec(self) -> Spec:
        given = self.get_params().items()
        options = {name: it for name, it in given if hasattr(Settings, name) and it is not None}
        return Spec(self.method, options, bool(self.log))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        if unknown := [name for name in parameters if name not in known]:
            raise CptoolError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(known)}"
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        given, kind = self.get_params().items(), type(self)
        changed = (f"{name}={value!r}" for name, value in given if value != getattr(kind, name))
        return f"{kind.__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:  # another thread may learn while the copy is being written out
            model = self._model and (self._model.header(), copy.deepcopy(self._model.state()))
        return vars(self) | {"_model": model, "_lock": None, "_finder": None, "_adder": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()
        self._adopt(state["_model"] and Model.restored(*state["_model"]))

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(categorical=True, string=True),
        )


class _NotFitted(CptoolError, AttributeError):
    """An AttributeError too, so that `hasattr(estimator, "model_")` answers."""
