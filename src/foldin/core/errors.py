"""Every failure that foldin explains to its user. Anything else is a bug."""


class FoldinError(Exception):
    """The base of all such errors. The command line prints its message, and HTTP returns it."""


class InvalidInput(FoldinError, ValueError):
    """A record, option, setting or file is wrong. Nothing was stored."""


class DoesNotExist(FoldinError):
    """The named user, item or model version does not exist."""


class StoreUnavailable(FoldinError):
    """The store did not answer, or cannot take writes. The call is safe to repeat."""


class StoreRefused(FoldinError):
    """The store could lose acknowledged writes, or has a format newer than this code."""


class DamagedModel(FoldinError):
    """A model fails its checksum, holds NaNs, or has a format newer than this code."""
