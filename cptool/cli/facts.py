"""Named results, one to a line."""

from collections.abc import Mapping

from cptool.cli.console import out, printable


def show_facts(facts: Mapping[str, object]) -> None:
    """Those that are None are left out."""
    shown = {name: fact for name, fact in facts.items() if fact is not None}
    width = max(map(len, shown)) + 2
    for name, fact in shown.items():
        out.print(printable(f"{name:<{width}}{_spelled(fact)}"), soft_wrap=True)


def _spelled(fact: object) -> str:
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    if isinstance(fact, list):
        return " x ".join(map(str, fact))
    if isinstance(fact, int | float):
        return f"{fact:,.0f}" if isinstance(fact, int) or 1e4 <= abs(fact) < 1e15 else f"{fact:.4g}"
    return str(fact)
