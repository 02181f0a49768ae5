"""Which model versions exist and which of them serve: the rules, with no I/O."""

from typing import Any, NamedTuple

import msgspec

from foldin.core.errors import DoesNotExist, InvalidInput

LATEST = "latest"
VERSIONS_KEPT = 5


class Version(msgspec.Struct, frozen=True):
    """The metadata of one published model.

    Compare versions whole: a store that was emptied or has lost writes gives a name out again.
    """

    name: str
    created_at: int
    size: int
    checksum: str
    info: dict[str, Any]
    held_back: str | None = None
    """Why the quality gate kept it from serving."""

    @property
    def number(self) -> int:
        return int(self.name.removeprefix("v"))


class Canary(NamedTuple):
    """A version that serves a share of the users, beside the active one."""

    version: str
    share: float


class ModelState(msgspec.Struct):
    """The listed versions, and which of them serve."""

    versions: list[Version] = []
    """Oldest first."""
    active: str | None = None
    pinned: bool = False
    """Whether somebody chose the active version, so that a new one does not replace it."""
    canary: Canary | None = None

    def version(self, name: str) -> Version:
        """Find a version by name. "latest" is the newest that was not held back."""
        if not self.versions:
            raise DoesNotExist("there is no model yet: run `foldin train`")
        names = [version.name for version in self.versions]
        if name == LATEST and (latest := self._latest()):
            return latest
        if name == LATEST:
            raise DoesNotExist(f"every version was held back: name one of {', '.join(names)}")
        if name not in names:
            raise DoesNotExist(f"there is no version {name[:60]!r}: there are {', '.join(names)}")
        return self.versions[names.index(name)]

    def add(self, version: Version) -> None:
        """List a version. Unless one is pinned, the latest becomes active."""
        self.versions = sorted([*self.versions, version], key=lambda each: each.number)
        if not self.pinned and (latest := self._latest()):
            self.active = latest.name

    def activate(self, name: str, share: float | None = None) -> None:
        """Serve a version to all users, or to a share as a canary.

        The active version is then pinned, unless "latest" is activated for all users.
        """
        if share is not None and not 0 < share <= 1:
            raise InvalidInput("share must be above 0 and at most 1")
        chosen = self.version(name).name
        if share is None or share == 1:
            self.active, self.pinned, self.canary = chosen, name != LATEST, None
        elif self.active is None:
            raise InvalidInput(f"no version serves the other users: activate {chosen} wholly")
        elif self.active == chosen:
            raise InvalidInput(f"{chosen} is the active version: give the share to another one")
        else:
            self.pinned, self.canary = True, Canary(chosen, share)

    def roll_back(self) -> None:
        """Activate the newest version before the active one that was not held back."""
        previous = self._previous()
        if previous is None:
            raise DoesNotExist("there is no earlier version to roll back to: see `foldin models`")
        self.activate(previous.name)

    def prune(self) -> list[str]:
        """Unlist old versions and return their names.

        Those that serve stay, as do those that `rollback` and `activate latest` would choose.
        """
        wanted = [*self.versions[-VERSIONS_KEPT:], self._latest(), self._previous()]
        kept = {version.name for version in wanted if version}
        serving = (self.active, self.canary.version if self.canary else None)
        dropped = [each.name for each in self.versions if each.name not in (*kept, *serving)]
        self.versions = [each for each in self.versions if each.name not in dropped]
        return dropped

    def _latest(self) -> Version | None:
        return _newest_not_held_back(self.versions)

    def _previous(self) -> Version | None:
        if self.active is None:
            return None
        return _newest_not_held_back(
            self.versions[: self.versions.index(self.version(self.active))]
        )


def _newest_not_held_back(versions: list[Version]) -> Version | None:
    return next((each for each in reversed(versions) if each.held_back is None), None)
