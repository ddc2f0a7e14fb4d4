"""Results go to standard output; progress and messages go to standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Control characters, line separators, direction overrides and the stray bytes of file names. Other invisible
# characters, such as the joiners of Persian and the wide space of Japanese, are ordinary spelling.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
REDRAW_SECONDS = 0.2


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a label cannot break a line or steer the terminal."""
    return UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(*fields: object) -> None:
    """Print one line of results, its fields parted by tabs."""
    line = "\t".join(printable(str(field)) for field in fields)
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def say_json(value: Any) -> None:
    """Print one line of JSON."""
    print(json.dumps(value, allow_nan=False), flush=True)


def tell(message: str) -> None:
    """Print a message for the person, not for the pipe."""
    print(printable(message), file=sys.stderr)


def fail(message: str) -> None:
    """Print an error."""
    tell(f"error: {message}")


def counted(count: int, noun: str) -> str:
    """'1 picture', '2 pictures'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each item. A terminal shows a bar; a pipe gets nothing."""
    if not sys.stderr.isatty() or total == 1:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Rich would redraw it from a thread, and a process with threads cannot fork its workers.
    options: dict[str, Any] = {"auto_refresh": False, "transient": True, "redirect_stdout": sys.stdout.isatty()}
    with Progress(*columns, console=Console(stderr=True), **options) as bar:
        task, drawn = bar.add_task(title, total=total), time.monotonic()

        def advance() -> None:
            nonlocal drawn
            bar.advance(task)
            if time.monotonic() - drawn > REDRAW_SECONDS:
                bar.refresh()
                drawn = time.monotonic()

        yield advance
