"""scikit-learn's conventions for parameters, kept without depending on it."""

import inspect
from typing import Any, ClassVar, Self

from cptool.errors import CptoolError
from cptool.methods.contract import Method
from cptool.methods.settings import Settings


def signature_for(kind: type[Method]) -> inspect.Signature:
    """The settings that a method uses, with their defaults, and then `log` and `time`."""
    offered = kind.uses | {"seed"} | ({"noise"} if len(kind.noises) > 1 else set())
    settings = inspect.signature(Settings).parameters
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Signature(
        [
            *(settings[name].replace(kind=keyword) for name in settings if name in offered),
            inspect.Parameter("log", keyword, default=False, annotation=bool),
            inspect.Parameter("time", keyword, default=None),
        ]
    )


class Parameterised:
    """Keeps the keywords of `__signature__` as attributes, unchecked until they are used."""

    __signature__: ClassVar[inspect.Signature]

    def __init__(self, **parameters: Any) -> None:
        bound = self.__signature__.bind(**parameters)
        bound.apply_defaults()
        vars(self).update(bound.arguments)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__signature__.parameters}

    def set_params(self, **parameters: Any) -> Self:
        known = self.__signature__.parameters
        if unknown := [name for name in parameters if name not in known]:
            raise CptoolError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(known)}"
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        defaults = self.__signature__.parameters
        given = self.get_params().items()
        changed = (f"{name}={value!r}" for name, value in given if value != defaults[name].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(categorical=True, string=True),
        )
