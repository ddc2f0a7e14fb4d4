"""`Gallery`: the store, adding to it, and the order of the steps that recognise a photo."""

from bitprint.gallery.database import is_gallery
from bitprint.gallery.gallery import Gallery

__all__ = ["Gallery", "is_gallery"]
