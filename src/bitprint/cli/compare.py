"""`bitprint compare`."""

from pathlib import Path
from typing import Annotated

import typer

from bitprint.cli.classify import Detector, Seed, Side
from bitprint.cli.console import say, say_json


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A picture or a matrix file; it plays the reference.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    detector: Detector = None,
    count: Annotated[int, typer.Option(min=1, help="The most descriptors for a picture.")] = 500,
    side: Side = None,
    alpha: Annotated[float, typer.Option(help="The level of the permutation test and of the Z-test.")] = 0.05,
    permutations: Annotated[int, typer.Option(min=1, help="The least p-value is 1 / (this + 1).")] = 999,
    seed: Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
) -> None:
    """Print every distance and test of the papers for two pictures, and whether they show the same object."""
    from bitprint import comparison

    result = comparison.compare(
        first,
        second,
        detector=detector or "native",
        count=count,
        side=side,
        alpha=alpha,
        permutations=permutations,
        seed=seed,
    )
    if as_json:
        say_json({"first": str(first), "second": str(second), **result.to_dict()})
    else:
        for line in str(result).splitlines():
            say(line)
