"""Anything a user has, as upright pixels at the size asked for."""

from bitprint.images.folders import expand_paths, find_pictures, label_for
from bitprint.images.picture import Channels, Picture, PictureLike, load
from bitprint.images.pixels import encode_jpeg, fit_size, resize, to_grey

__all__ = [
    "Channels",
    "Picture",
    "PictureLike",
    "encode_jpeg",
    "expand_paths",
    "find_pictures",
    "fit_size",
    "label_for",
    "load",
    "resize",
    "to_grey",
]
