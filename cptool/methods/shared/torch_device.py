"""torch is an extra, and slow to import, so methods ask for it only when they start to fit."""

from typing import Any

from cptool.errors import NotApplicable


def torch_on(name: str | None) -> tuple[Any, Any]:
    """The torch module and the device of this name, once that is seen to work."""
    try:
        import torch
    except ImportError as error:
        raise NotApplicable("this needs torch: install cptool with its [torch] extra") from error
    try:
        device = torch.device(name or "cpu")
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises any of these
        reason = str(error).splitlines()[0]
        raise NotApplicable(f"torch cannot use the device {name!r} ({reason}); try cpu") from error
    return torch, device
