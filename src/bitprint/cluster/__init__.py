"""Past one machine, with Dask distributed."""

from bitprint.cluster.shards import ShardedGallery, is_sharded
from bitprint.cluster.workers import Cluster

__all__ = ["Cluster", "ShardedGallery", "is_sharded"]
