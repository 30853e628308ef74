"""What Typer lacks: options with several values, and groups of options."""

import dataclasses
import functools
import inspect
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from cptool.errors import CptoolError


def option_in(panel: str, text: str, metavar: str | None = None, *flags: str, **more: Any) -> Any:
    """An option that `--help` shows under the heading `panel`. Its `text` names any default."""
    return typer.Option(
        *flags, help=text, metavar=metavar, show_default=False, rich_help_panel=panel, **more
    )


class ManyValues(TyperCommand):
    """Reads `--rank 3 5` as `--rank 3 --rank 5`, for every option that is a list.

    Any other option may be given two different values only by mistake, which is refused.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options: dict[str, Any] = {
            flag: it for it in self.params for flag in (*it.opts, *it.secondary_opts)
        }
        given: dict[Any, str] = {}
        spelled_out: list[str] = []
        option, has_arguments, words = None, False, iter(args)
        for word in words:
            flag, equals, value = word.partition("=")
            if word == "--":
                spelled_out += [word, *words]
            elif flag.startswith("-") and flag in options:
                option = options[flag]
                more = [] if equals or option.is_flag else list(itertools.islice(words, 1))
                said = (
                    flag if option.is_flag else " ".join([flag, value] if equals else [flag, *more])
                )
                if not option.multiple and given.setdefault(option, said) != said:
                    raise CptoolError(f"{given[option]} and {said} cannot both hold; give one")
                spelled_out += [word, *more]
            elif option and option.multiple and _belongs_to(option, word, has_arguments):
                spelled_out += [option.opts[0], word]
            else:
                option, has_arguments = None, True
                spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def _belongs_to(option: Any, word: str, has_arguments: bool) -> bool:
    """Whether a word is one more value of a list. A source may follow, as in --missing 0 FILE."""
    if re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", word):
        return True
    if word.startswith("-") and word != "-":
        return False
    return option.name != "missing" or (has_arguments and word != "-" and not Path(word).exists())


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
