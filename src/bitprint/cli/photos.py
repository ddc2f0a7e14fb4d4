"""PHOTO... on the command line: the options and the run that `recognize` and `count` share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from bitprint.cli.console import fail, progress, tell
from bitprint.cli.galleries import LabelSource, open_any
from bitprint.errors import ArgumentError

if TYPE_CHECKING:
    from bitprint.cli.exports import Outcome, Photo
    from bitprint.gallery.recognizer import Question

Photos = Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")]
Draw = Annotated[Path | None, typer.Option(metavar="DIR", help="Also save annotated photos here.")]
Crops = Annotated[Path | None, typer.Option(metavar="DIR", help="Also save each object here, straightened.")]
Alpha = Annotated[float, typer.Option(help="Accept a match when its p-value is at most this.")]
Mirror = Annotated[bool, typer.Option("--mirror", help="Also look for flipped copies.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Answer only with references that have this metadata.")
]


@dataclass
class Batch:
    """The pictures that some paths name.

    Attributes:
        files: one for each file.
        photos: one for each page.
        failures: how many inputs could not be used so far.
    """

    files: list[Path]
    photos: "list[Photo]"
    failures: int = 0

    @classmethod
    def of(cls, paths: Sequence[Path], once: bool = False, references: Path | None = None) -> "Batch":
        """From files, folders and wildcards.

        With `once`, a file that several paths lead to is taken once. A folder of `references` that lies below one of
        the folders is left out.
        """
        from bitprint.images import pages_of, scan_paths

        scan = scan_paths(paths)
        for skipped in scan.unreadable:
            tell(f"skipped: {skipped.reason}")
        files = scan.distinct() if once else scan.pictures
        if references and (folder := references.resolve()) and any(path.resolve() in folder.parents for path in paths):
            files = [file for file in files if not file.parent.resolve().is_relative_to(folder)]
        if not files:
            raise ArgumentError(f"there are no pictures in {', '.join(map(str, paths))}")
        return cls(files, cast("list[Photo]", [page for file in files for page in pages_of(file)]))

    def outcomes(
        self,
        stack: ExitStack,
        gallery_path: Path,
        question: "Question",
        *,
        label_from: LabelSource,
        scheduler: str | None,
        draw: Path | None,
        crops: Path | None,
        points: bool = False,
    ) -> "Iterator[Outcome]":
        """Open the gallery now, and then give each photo's results, once its drawing and crops are saved."""
        from bitprint.cluster import Cluster
        from bitprint.gallery import Gallery
        from bitprint.images import expand_paths

        gallery, unusable = open_any(gallery_path, label_from, scheduler)
        stack.enter_context(gallery)
        self.failures += unusable
        labels = question.selection and question.selection.labels
        if unknown := sorted(name for name in labels or () if name not in gallery):
            raise ArgumentError(f"no reference has the label {unknown[0]!r}")
        if scheduler and isinstance(gallery, Gallery):
            answers = stack.enter_context(Cluster(scheduler)).answers(gallery, self.photos, question)
        else:
            answers = gallery.answers(self.photos, question)
        outcomes: Iterable[Outcome] = zip(self.photos, answers, strict=True)
        if draw or crops:
            from bitprint.cli.exports import saved

            outcomes = saved(outcomes, gallery, [*self.files, *expand_paths([gallery_path])], draw, crops, points)
        return self._reported(stack, outcomes)

    def _reported(self, stack: ExitStack, outcomes: "Iterable[Outcome]") -> "Iterator[Outcome]":
        with stack.enter_context(ExitStack()) as shown:  # an error in the caller's loop takes the bar down too
            advance = shown.enter_context(progress("Recognising", len(self.photos)))
            for photo, results in outcomes:
                if results and results[0].error:
                    self.failures += 1
                    fail(results[0].error)
                yield photo, results
                advance()
