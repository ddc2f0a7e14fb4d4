"""`bitprint duplicates`."""

from pathlib import Path
from typing import Annotated

import typer

from bitprint.cli.console import counted, fail, progress, say, say_json, tell
from bitprint.cli.galleries import AsJson
from bitprint.cli.photos import Batch


def duplicates(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also save a page to review the groups.")] = None,
    mirror: Annotated[bool, typer.Option(help="Look for flipped copies too.")] = True,
) -> None:
    """Group copies, resizes, greys, turns, mirror images, crops and reuses. Nothing is deleted.

    Prints a line for each group: its files, the best copy first.
    """
    from bitprint.duplication import finding
    from bitprint.duplication.outcome import REVIEW

    batch = Batch.of(paths, once=True)
    if html:
        REVIEW.check(html, batch.files)
    with progress("Comparing", finding.STEPS * len(batch.photos)) as advance:
        groups = finding.duplicates(batch.photos, mirror=mirror, progress=advance)
    for skipped in groups.skipped:
        fail(skipped.reason)
    for group in groups:
        if as_json:
            say_json(group.to_dict())
        else:
            say(*group.files)
    grouped = sum(len(group.files) for group in groups)
    tell(f"{grouped:,} of {counted(len(batch.photos), 'picture')} in {counted(len(groups), 'group')}")
    if html:
        groups.write_html(html)
        tell(f"saved {html}")
    raise typer.Exit(1 if groups.skipped else 0)
