"""The photo laid over a reference: the one place where their pixels meet, for both of the questions that follow."""

from dataclasses import dataclass, replace

import numpy as np

from bitprint.features.artwork import Layout
from bitprint.images import Picture
from bitprint.model import Model, settings
from bitprint.verify.agreement import Agreement, agreement_of
from bitprint.verify.entry import Entry
from bitprint.verify.flow import bend
from bitprint.verify.frames import Frame
from bitprint.verify.sampling import IDENTITY
from bitprint.verify.views import View


@dataclass(frozen=True)
class Overlay:
    """Attributes:
    picture, entry, homography: the photo, the reference, and the way from its canvas to the photo.
    reference, photo: the two in the frame, the photo bent to fit.
    flow: (rows, columns, 2), how far each block of the photo was moved, in the frame's pixels.
    seen: (rows, columns) bool, the blocks that are within the photo.
    negative: whether the photo shows plain artwork with light and dark swapped. Its detail is then swapped back.
    """

    picture: Picture
    entry: Entry
    homography: np.ndarray
    layout: Layout
    frame: Frame
    reference: View
    photo: View
    flow: np.ndarray
    seen: np.ndarray
    negative: bool
    agreement: Agreement


def overlay_of(picture: Picture, entry: Entry, homography: np.ndarray, model: Model) -> Overlay:
    """Lay a photo over a reference, given a homography from its canvas that is right to within a block or so."""
    tuned, layout, frame = model.overlay, entry.layout(model.artwork), Frame.over(entry, homography, picture, model)
    reference, flat = _reference_view(entry, frame, tuned), frame.view(picture, homography, tuned)
    negative = layout.plain and bool(np.vdot(flat.detail, reference.detail) < 0)
    photo, flow = bend(reference, replace(flat, detail=-flat.detail) if negative else flat, tuned)
    seen, agreement = frame.within(picture.size, homography), agreement_of(photo, reference, tuned)
    return Overlay(picture, entry, homography, layout, frame, reference, photo, flow, seen, negative, agreement)


def _reference_view(entry: Entry, frame: Frame, tuned: settings.Overlay) -> View:
    """Photos that show all of a reference, and not small, have the same frame. So the last view is kept."""
    key, last = (frame.size, frame.to_canvas.tobytes(), tuned), entry.derived.view
    if last and last[0] == key:
        return last[1]
    picture, from_canvas = frame.stored(entry, IDENTITY, 1)
    view = frame.view(picture, from_canvas, tuned)
    if picture is entry.thumbnail:  # the copy's pixels depend on the size at which it was first decoded
        entry.derived.view = key, view
    return view
