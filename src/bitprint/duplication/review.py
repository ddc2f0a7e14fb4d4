"""Groups of duplicates as one HTML page."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bitprint.drawing.marks import DARK, MATCHED, outline
from bitprint.errors import PictureError
from bitprint.images import encode_jpeg, load
from bitprint.markup import data_uri, document, figure, folded, row, section, table
from bitprint.parallel import ordered_map

if TYPE_CHECKING:
    from bitprint.duplication.outcome import Duplicates, Group

THUMBNAIL_SIDE, THUMBNAIL_QUALITY = 200, 75
CAPTION_WIDTH = 200


def page(groups: "Duplicates") -> str:
    """A section for each group: its pictures side by side, with their parts outlined, and its pairs."""
    pictures = sum(len(group.files) for group in groups)
    words = f"Groups: {len(groups):,}. Pictures in them: {pictures:,}. Nothing was changed or deleted."
    parts = [section("Summary", f"{words} A green outline shows where another picture of the group lies.")]
    parts += ordered_map(lambda numbered: _section(*numbered), enumerate(groups, 1))
    if groups.skipped:
        reasons = table([{"why": skipped.reason} for skipped in groups.skipped])
        parts.append(section("Skipped", "These could not be compared.", reasons))
    return document("bitprint duplicates", parts)


def _section(number: int, group: "Group") -> str:
    pairs = [
        {"container": p.container, "contained": p.contained, "relation": p.relation + ", mirrored" * p.mirrored}
        | {"share": f"{p.share:.0%}"}
        for p in group.pairs
    ]
    listed = folded(f"Pairs: {len(pairs):,}", table(pairs))
    return section(f"Group {number}", f"Best copy: {group.best}", row(_figures(group)), listed)


def _figures(group: "Group") -> Iterator[str]:
    parts = [pair for pair in group.pairs if pair.relation == "part"]
    for name, source in zip(group.files, group.pictures, strict=True):
        try:
            picture = load(source, group.channels)
            pixels = picture.rgb(picture.size_within(THUMBNAIL_SIDE)).copy()
        except PictureError as error:  # it has been moved since the search
            yield figure("data:,", error, CAPTION_WIDTH)
            continue
        for pair in parts:
            if pair.container == name:
                outline(pixels, pair.corners * pixels.shape[1] / picture.size[0], MATCHED, DARK, 1)
        weight = f", {len(picture.data) / 1000:,.0f} kB" if picture.data else ""
        caption = f"{name} ({picture.size[0]} x {picture.size[1]}{weight})"
        yield figure(data_uri("jpeg", encode_jpeg(pixels, THUMBNAIL_QUALITY)), caption, CAPTION_WIDTH, THUMBNAIL_SIDE)
