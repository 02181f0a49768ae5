"""Spark as an engine: a training's partitions, on a cluster."""

from foldin.core.errors import FoldinError


class ClusterFailed(FoldinError):
    """Spark could not be reached, or gave up. Training again is safe."""
