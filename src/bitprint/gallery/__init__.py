"""`Gallery`: the store, adding to it, and the order of the steps that recognise a photo."""

from bitprint.gallery.gallery import Gallery
from bitprint.storage.database import is_gallery

__all__ = ["Gallery", "is_gallery"]
