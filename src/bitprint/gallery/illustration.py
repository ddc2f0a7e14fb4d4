"""Results that a notebook can show as pictures."""

import os
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any

from bitprint.errors import BitprintError
from bitprint.images import Picture, PictureLike, encode_jpeg, load
from bitprint.results import Result

# So that a notebook can show it, a result keeps its photo's path, or its file if small, or else a small copy.
KEPT_BYTES = 200_000
PREVIEW_SIDE = 400
NOTEBOOK_SIDE = 640


def illustrated(results: list[Result], photo: PictureLike, picture: Picture, gallery: Any) -> list[Result]:
    """The results, able to draw themselves. They keep neither the gallery nor the photo's pixels alive."""
    source: Path | bytes
    if not any(result.tied or result.resembles for result in results):
        return results
    if isinstance(photo, str | os.PathLike):
        source = Path(photo).absolute()
    elif picture.data is not None and len(picture.data) <= KEPT_BYTES:
        source = picture.data
    else:
        source = encode_jpeg(picture.rgb(picture.size_within(PREVIEW_SIDE)), 80)
    size, owner = picture.size, weakref.ref(gallery)

    def illustrate(shown: Result) -> bytes | None:
        from bitprint.drawing import as_png, render

        try:
            kept = load(source)
            return as_png(render(kept.rgb(kept.size_within(NOTEBOOK_SIDE)), size, [shown], owner()))
        except BitprintError:  # the file has gone; the notebook shows the text instead
            return None

    return [replace(result, _illustrate=illustrate) for result in results]
