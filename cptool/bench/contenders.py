"""The methods that `bench` can run: the registered ones, two baselines, and the user's own."""

import inspect
import pkgutil
import sys
from pathlib import Path

import cloudpickle

from cptool.bench.series import Interpolation, LastValue
from cptool.errors import CptoolError
from cptool.methods.contract import Method, StreamingMethod
from cptool.methods.registry import METHODS, method_class

SERIES_BASELINES = {"last-value": LastValue, "interpolation": Interpolation}
BUILT_IN = (*METHODS, *SERIES_BASELINES)


def is_own(name: str) -> bool:
    return ":" in name


def contender(name: str) -> type[Method]:
    if is_own(name):
        return _import_own(name)
    if name not in BUILT_IN:
        raise CptoolError(
            f"there is no method {name!r}; choose from {', '.join(BUILT_IN)}, "
            "or name your own as module:Class"
        )
    return SERIES_BASELINES.get(name) or method_class(name)


def makes_one_pass(method: type[Method]) -> bool:
    return issubclass(method, StreamingMethod) and method._fit is StreamingMethod._fit


def _import_own(name: str) -> type[Method]:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that a stray file there hides no library
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:
        raise CptoolError(
            f"cannot import {name} ({type(error).__name__}: {error}); give module:Class, "
            "where the module is installed or is a .py file in the current folder"
        ) from error
    if not (inspect.isclass(found) and issubclass(found, Method)):
        raise CptoolError(f"{name} must be a subclass of cptool.methods.contract.Method")
    for module in _own_modules(found):
        cloudpickle.register_pickle_by_value(sys.modules[module])  # workers may lack the file
    return found


def own_sources(method: type[Method]) -> list[Path]:
    """The files of a user's method: its module, or all of the package that holds it."""
    files = []
    for name in _own_modules(method):
        file = Path(inspect.getfile(sys.modules[name]))
        files += sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
    return files


def _own_modules(method: type[Method]) -> list[str]:
    roots = {base.__module__.partition(".")[0] for base in method.__mro__}
    return sorted(roots - {"cptool", *sys.stdlib_module_names})
