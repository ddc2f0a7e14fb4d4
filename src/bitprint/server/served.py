"""The kinds of gallery that a server takes."""

from bitprint.cluster import ShardedGallery
from bitprint.gallery import Gallery

Served = Gallery | ShardedGallery
