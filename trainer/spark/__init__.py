"""Spark as an engine: the parts of a training, on a cluster."""

from foldin.core.errors import FoldinError


class ClusterFailed(FoldinError):
    """Spark could not be reached, or gave up. Training again is safe."""
