"""The methods that `bench` can run: the registered ones, two baselines, and the user's own."""

import inspect
import pkgutil
import sys
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path

import cloudpickle

from cptool.bench.series import Interpolation, LastValue
from cptool.errors import CptoolError
from cptool.methods.contract import Method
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
    return found


def send_by_value(name: str) -> None:
    """Have a user's method travel with its code, to workers that lack its files."""
    for module in _own_modules(name).keys() & sys.modules.keys():
        cloudpickle.register_pickle_by_value(sys.modules[module])


def own_sources(name: str) -> list[Path]:
    """The files that a user's method is made of."""
    files = []
    for _, file in sorted(_own_modules(name).items()):
        files += sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
    return files


def _own_modules(name: str) -> dict[str, Path]:
    """The top-level modules of its classes, and those they import from the current folder."""
    roots = {base.__module__.partition(".")[0] for base in contender(name).__mro__}
    roots -= {"cptool", *sys.stdlib_module_names}
    finder = ModuleFinder([str(Path.cwd())], excludes=["cptool"])
    with suppress(ImportError):  # it is installed, and not in the current folder
        finder.import_hook(name.partition(":")[0])
    modules = finder.modules | {root: sys.modules[root] for root in roots}
    files = {key: getattr(module, "__file__", None) for key, module in modules.items()}
    return {key: Path(file) for key, file in files.items() if file and "." not in key}
