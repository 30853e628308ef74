"""The `cptool` program: its commands, and how their errors reach the user."""

import atexit
import gc
import io
import logging
import pkgutil
import sys

import typer

from cptool.cli.console import remark
from cptool.cli.options.parsing import ManyValues, with_option_groups
from cptool.cli.signals import ENDINGS, handling, unwind
from cptool.errors import CptoolError
from cptool.memory import OutOfMemory, is_out_of_memory, spare_address_space

# Each is the function of that name in the module of that name.
COMMANDS = (
    *("stream", "fit", "predict", "impute", "forecast", "detect", "recommend", "similar", "forget"),
    *("fold-in", "explain", "export", "info", "download", "prepare", "bench", "plot"),
)
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def make_app(arguments: list[str]) -> typer.Typer:
    """The program, with only the command that `arguments` name if they name one."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Streaming Bayesian tensor decomposition.")(lambda: None)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = name.replace("-", "_")
        command = pkgutil.resolve_name(f"cptool.cli.commands.{module}:{module}")
        app.command(name, cls=ManyValues)(with_option_groups(command))
    return app


class _Remarks(logging.Handler):
    """Each is printed once, though a command may read a file twice or fit several times."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._said:
            self._said.add(text)
            remark(text)


def _collect_garbage_seldom() -> None:
    """Importing numba makes very many lasting objects, which are slow to search for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        _collect_garbage_seldom()
        spare_address_space()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for letters that it cannot encode
    log, remarks = logging.getLogger("cptool"), _Remarks()
    log.setLevel(logging.INFO)
    log.addHandler(remarks)
    try:
        with handling(ENDINGS, unwind):
            make_app(arguments)(arguments, prog_name="cptool")
    except Exception as error:
        if not (short := is_out_of_memory(error)) and not isinstance(error, CptoolError | OSError):
            raise
        remark(f"Error: {OutOfMemory(error) if short else error}")
        sys.exit(1)
    finally:
        log.removeHandler(remarks)
