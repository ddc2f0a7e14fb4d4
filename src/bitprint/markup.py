"""Pieces of HTML. Every value passes through `text`, so a label is never markup."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2329; background: #fff; max-width: 1100px; margin: 2em auto;
  padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 2em; border-bottom: 1px solid #d9dde2 }
p { max-width: 75ch }
.row { display: flex; flex-wrap: wrap; gap: 0 1em; align-items: flex-start }
.scroll { overflow-x: auto; max-width: 100% }
figure { margin: .6em 0; max-width: 100%; align-self: flex-end }
figure img { max-width: 100%; object-fit: contain; display: block }
figcaption, caption { font-size: 13px; color: #555e68; text-align: left }
table { border-collapse: collapse; font-size: 13px; margin: .8em 0; font-variant-numeric: tabular-nums;
  overflow-wrap: break-word }
th, td { padding: .2em .7em; border-bottom: 1px solid #e8ebee; text-align: right; max-width: 60ch }
th:first-child, td:first-child, .words { text-align: left }
summary { cursor: pointer; color: #1b6ca8 }
"""


def text(value: Any) -> str:
    """A value for a reader: numbers to four digits, a dash for None."""
    if isinstance(value, Mapping):
        return ", ".join(f"{text(name)} {text(entry)}" for name, entry in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(text, value))
    return "&ndash;" if value is None else escape(f"{value:.4g}" if isinstance(value, float) else str(value))


def document(title: str, parts: Iterable[str]) -> str:
    """A whole page, which may load nothing but its own pictures."""
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">\n'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
        "style-src 'unsafe-inline'\">\n"
        f"<title>{text(title)}</title><style>{STYLE}</style>\n<h1>{text(title)}</h1>\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def section(title: str, words: str, *parts: str) -> str:
    """A heading, a paragraph and what follows it."""
    return f"<h2>{text(title)}</h2>\n<p>{text(words)}</p>\n" + "\n".join(parts)


def row(parts: Iterable[str]) -> str:
    """Side by side, wrapping."""
    return f'<div class="row">{"".join(parts)}</div>'


def folded(title: str, content: str) -> str:
    """Hidden until it is clicked."""
    return f"<details><summary>{text(title)}</summary>{content}</details>"


def data_uri(kind: str, data: bytes) -> str:
    """A "png" or "jpeg" file as the address of a picture."""
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def figure(uri: str, caption: Any, width: int, height: int | None = None) -> str:
    """A picture under its caption."""
    size = f'width="{width}"' + (f' height="{height}"' if height else "")
    image = f'<img src="{uri}" {size} alt="{text(caption)}">'
    return f'<figure style="width:{width}px"><figcaption>{text(caption)}</figcaption>{image}</figure>'


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows under their keys. A column with no value is left out."""
    columns = [name for name in rows[0] if any(entry[name] is not None for entry in rows)]
    kinds = {name: ' class="words"' * any(isinstance(entry[name], str | Mapping) for entry in rows) for name in columns}
    head = "".join(f"<th{kinds[name]}>{text(name.replace('_', ' '))}</th>" for name in columns)
    return _table(
        "", head, ("".join(f"<td{kinds[name]}>{text(entry[name])}</td>" for name in columns) for entry in rows)
    )


def matrix(caption: str, labels: Sequence[Any], cells: Mapping[tuple[Any, Any], float]) -> str:
    """A square table, shaded by value. Columns go by the numbers of the rows, since labels can be long."""
    top = max(cells.values(), default=0) or 1

    def cell(value: float | None) -> str:
        shade = f' style="background:rgba(27,108,168,{0.55 * value / top:.2f})"' if value else ""
        return f"<td{shade}>{'' if value is None else text(value)}</td>"

    head = "<th></th>" + "".join(f"<th>{number}</th>" for number in range(1, len(labels) + 1))
    lines = (
        f"<th>{number}. {text('(none)' if first is None else first)}</th>"
        + "".join(cell(cells.get((first, second))) for second in labels)
        for number, first in enumerate(labels, 1)
    )
    return _table(f"<caption>{text(caption)}</caption>", head, lines)


def _table(caption: str, head: str, lines: Iterable[str]) -> str:
    body = "".join(f"<tr>{line}</tr>\n" for line in (head, *lines))
    return f'<div class="scroll"><table>{caption}{body}</table></div>'
