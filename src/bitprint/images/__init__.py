"""Anything a user has, as upright pixels at the size asked for."""

from bitprint.images.folders import Scan, expand_paths, find_pictures, label_for, scan_folder, scan_paths
from bitprint.images.jpeg import encode_jpeg
from bitprint.images.pages import Page
from bitprint.images.picture import Channels, Picture, PictureLike, load, pages_of
from bitprint.images.pixels import fit_size, to_grey
from bitprint.images.resampling import resize

__all__ = [
    "Channels",
    "Page",
    "Picture",
    "PictureLike",
    "Scan",
    "encode_jpeg",
    "expand_paths",
    "find_pictures",
    "fit_size",
    "label_for",
    "load",
    "pages_of",
    "resize",
    "scan_folder",
    "scan_paths",
    "to_grey",
]
