"""`Gallery`: adding, naming and editing references, and asking about photos."""

from bitprint.gallery.gallery import Gallery
from bitprint.storage.folder import is_gallery

__all__ = ["Gallery", "is_gallery"]
