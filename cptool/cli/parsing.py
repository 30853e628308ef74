"""Two things that Typer lacks: options with several values, and groups of options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand


class ManyValues(TyperCommand):
    """Reads `--rank 3 5` as `--rank 3 --rank 5`, for every option that is a list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        list_flags = {flag for param in self.params if param.multiple for flag in param.opts}
        spelled_out: list[str] = []
        flag = None
        for position, word in enumerate(args):
            if word == "--":
                spelled_out += args[position:]
                break
            if word.startswith("-") and word != "-" and not word[1].isdigit():
                flag = word.partition("=")[0]
            elif flag in list_flags and spelled_out[-1] != flag:
                spelled_out.append(flag)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of each dataclass parameter as options, and hand them over as one object."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        grouped = {
            name: group(
                **{field.name: given.pop(field.name) for field in dataclasses.fields(group)}
            )
            for name, group in groups.items()
        }
        command(**given, **grouped)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
