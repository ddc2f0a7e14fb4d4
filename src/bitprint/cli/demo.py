"""`bitprint demo`."""

from pathlib import Path
from typing import Annotated

import typer

from bitprint.cli.console import tell
from bitprint.errors import ArgumentError

MARKER = ".bitprint-demo"  # in a folder that the demo made, and so may write over


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put the pictures.")] = Path("bitprint-demo"),
) -> None:
    """Draw a few covers and a photo, recognise it, and save the picture of the result."""
    from bitprint.cli.answers import print_results
    from bitprint.demo import write_pictures
    from bitprint.drawing import draw
    from bitprint.gallery import Gallery
    from bitprint.tables import writing

    with writing(folder), Gallery() as gallery:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / MARKER).exists():
            raise ArgumentError(f"{folder} has other files in it: name a new or empty folder")
        (folder / MARKER).touch()
        covers, photo = write_pictures(folder)
        tell(f"{covers}: {gallery.add_folder(covers)}")
        results = gallery.recognize_all(photo)
        print_results(photo, results)
        draw(photo, results, gallery).save(folder / "result.jpg", quality=88)
    tell(f"saved {folder / 'result.jpg'}")
    tell(f"try: bitprint recognize {covers} {photo} --all")
