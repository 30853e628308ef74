"""Streaming Bayesian tensor decomposition. See docs/library.md.

There is a class for every method, such as `BSCPPlus` and `BSCPFit`, and `load` for saved models.
Each is imported on first use, which keeps the commands quick to start.
"""

from typing import TYPE_CHECKING, Any

from cptool.errors import CptoolError as CptoolError
from cptool.methods.registry import METHODS

if TYPE_CHECKING:
    from cptool.library.classes import *  # noqa: F403
else:
    _CLASSES = [listing.class_name for listing in METHODS.values()]
    __all__ = sorted(["CptoolError", "load", *_CLASSES])

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'cptool' has no attribute {name!r}")
        from cptool.library import classes

        return getattr(classes, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
