"""Past one machine, with Dask distributed."""

from bitprint.cluster.shard_set import is_sharded
from bitprint.cluster.shards import ShardedGallery
from bitprint.cluster.workers import Cluster

__all__ = ["Cluster", "ShardedGallery", "is_sharded"]
