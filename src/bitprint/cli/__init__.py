"""The `bitprint` command. Each module parses, calls the library and prints; heavy imports wait for a command to run."""

import atexit
import gc
from typing import Annotated

import typer

import bitprint
from bitprint.cli.classify import classify
from bitprint.cli.compare import compare
from bitprint.cli.console import fail, say
from bitprint.cli.count import count
from bitprint.cli.demo import demo
from bitprint.cli.duplicates import duplicates
from bitprint.cli.evaluate import evaluate
from bitprint.cli.manage import add, backup, check, edit, info, list_references, reindex, remove
from bitprint.cli.recognize import recognize
from bitprint.cli.serve import serve
from bitprint.cli.video import video
from bitprint.errors import ArgumentError, BitprintError

app = typer.Typer(
    help="Tell which of your reference pictures is in a photo, where, and how surely.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(recognize)
app.command()(count)
app.command()(duplicates)
app.command()(add)
app.command()(remove)
app.command()(edit)
app.command("list")(list_references)
app.command()(info)
app.command()(check)
app.command()(reindex)
app.command()(backup)
app.command()(video)
app.command()(serve)
app.command()(classify)
app.command()(compare)
app.command()(evaluate)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"bitprint {bitprint.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run the command: exit 0 when every input was handled, 1 when some failed, 2 for a wrong call."""
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # or the interpreter's exit searches all those objects for cycles, several times
    try:
        app(prog_name="bitprint")
    except BitprintError as error:
        fail(str(error))
        raise SystemExit(2 if isinstance(error, ArgumentError) else 1) from None
