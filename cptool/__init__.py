"""Streaming Bayesian tensor decomposition. See docs/library.md.

There is a class for every method, such as `BSCPPlus` and `BSCPFit`, and `load` for saved models.
Each is imported on first use, which keeps the commands quick to start.
"""

from typing import TYPE_CHECKING, Any

from cptool.errors import CptoolError
from cptool.methods.registry import METHODS

if TYPE_CHECKING:
    from cptool.library.estimator import load as load

_METHODS_BY_CLASS = {listing.path.partition(":")[2]: name for name, listing in METHODS.items()}

__all__ = ["CptoolError", "load"]
__all__.extend(_METHODS_BY_CLASS)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'cptool' has no attribute {name!r}")
    from cptool.library import estimator

    return estimator.load if name == "load" else estimator.class_for(_METHODS_BY_CLASS[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
