"""The methods that `bench` can run: the registered ones, its own baselines, and the user's."""

import copyreg
import pkgutil
import sys
from contextlib import suppress
from functools import cached_property
from modulefinder import ModuleFinder
from pathlib import Path

import cloudpickle

from cptool.errors import CptoolError
from cptool.methods.contract import Method
from cptool.methods.registry import METHODS, is_own, method_class

BASELINES = {
    "tucker-als-zero": "tucker_zero:TuckerALSZero",
    "mean": "plain:Mean",
    "most-popular": "plain:MostPopular",
    "events-fit": "events:EventsFit",
    "events-stream": "events:EventsStream",
    "last-value": "series:LastValue",
    "last-period": "series:LastPeriod",
    "interpolation": "series:Interpolation",
}
BUILT_IN = (*METHODS, *BASELINES)


def contender(name: str) -> type[Method]:
    if name in BASELINES:
        found: type[Method] = pkgutil.resolve_name(f"cptool.bench.baselines.{BASELINES[name]}")
        return found
    if name not in METHODS and not is_own(name):
        raise CptoolError(
            f"there is no method {name!r}; choose from {', '.join(BUILT_IN)}, "
            "or name your own as module:Class"
        )
    return method_class(name)


def usual_contenders(timed: bool, ranking: bool) -> list[str]:
    """All, less the baselines that only other data or other splits have a use for."""
    useless = {name for name in BASELINES if contender(name).timed and not timed}
    useless |= set() if ranking else {"most-popular", "events-fit", "events-stream"}
    return [name for name in BUILT_IN if name not in useless]


def send_by_value(name: str) -> None:
    """Have a user's method travel with its code, to workers that lack its files."""
    # Before Python 3.12 a cached_property holds a lock, which cannot be pickled.
    copyreg.pickle(cached_property, lambda it: (type(it), (it.func,), {"attrname": it.attrname}))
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
