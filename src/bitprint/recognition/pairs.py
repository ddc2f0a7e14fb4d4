"""Recognition between two pictures, with no gallery: for `compare`, and for the classifiers' rejection."""

from bitprint.errors import FeaturelessError
from bitprint.images import Picture
from bitprint.model import Model, default_model
from bitprint.recognition.memory import MemoryCatalogue
from bitprint.recognition.options import Options
from bitprint.recognition.pipeline import recognize
from bitprint.recognition.preparing import Prepared, prepare
from bitprint.results import Match


def as_reference(picture: Picture, model: Model | None = None) -> Prepared | None:
    """What a gallery would keep of a picture; None if it has nothing to describe."""
    try:
        return prepare(picture, model or default_model())
    except FeaturelessError:
        return None


def locate(reference: Prepared, photo: Picture) -> Match | None:
    """Where the photo shows the reference's item, if it does."""
    return recognize(photo, MemoryCatalogue([("reference", reference)], default_model()), Options()).best
