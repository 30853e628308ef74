"""report.html: the tables and figures on one page that needs no other file and runs no script."""

import base64
import html
from pathlib import Path

from cptool.bench.report.markup import ReportTable, styled_rows
from cptool.bench.results.provenance import Provenance
from cptool.text import printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>cptool benchmark</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
details { overflow-x: auto; margin: .5rem 0 }
summary, figcaption { font-weight: 600 }
summary { cursor: pointer }
table { border-collapse: collapse; margin-top: .5rem; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .8rem; text-align: left; vertical-align: top }
th { border-bottom: 1px solid #555 }
tr:nth-child(even) { background: #f4f4f4 }
figure { margin: 2rem 0 }
img { max-width: 100%; zoom: .55 }
p { color: #555 }
</style>
<h1>cptool benchmark</h1>"""


def render(
    findings: list[str],
    scores: list[ReportTable],
    figures: dict[str, Path],
    details: list[ReportTable],
    provenance: Provenance | None,
) -> str:
    """`figures` maps captions to PNG files."""
    pictures = [_figure(caption, path) for caption, path in figures.items()]
    parts = [
        _HEAD,
        f"<ul>{''.join(f'<li>{_text(line)}</li>' for line in findings)}</ul>",
        *pictures[:1],
        "<h2>Scores</h2>",
        *_tables(scores),
        "<h2>Figures</h2><p>Error bars are one standard deviation over the repeats.</p>",
        *pictures[1:],
        "<h2>Tests and details</h2>",
        *_tables(details),
        _origin(provenance) if provenance else "",
    ]
    return "\n".join([*parts, "</html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _origin(provenance: Provenance) -> str:
    machine = provenance.machine
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    text = f"Each run had one thread of: {machine}. Seed {provenance.seed}. {versions}."
    return f"<p>{_text(text)}</p>"


def _tables(tables: list[ReportTable]) -> list[str]:
    filled = [table for table in tables if table.rows]
    return [_table(table, opened=place == 0) for place, table in enumerate(filled)]


def _table(table: ReportTable, opened: bool) -> str:
    header, *rows = styled_rows(table, _text, "<b>%s</b>")
    return "\n".join(
        [
            f"<details{' open' * opened}><summary>{_text(table.title)}</summary><table>",
            f"<tr><th>{'</th><th>'.join(header)}</th></tr>",
            *(f"<tr><td>{'</td><td>'.join(cells)}</td></tr>" for cells in rows),
            f"</table><p>{_text(table.note)}</p></details>",
        ]
    )


def _figure(caption: str, png: Path) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
    image = f'<img alt="{_text(caption)}" src="{source}">'
    return f"<figure><figcaption>{_text(caption)}</figcaption>{image}</figure>"
