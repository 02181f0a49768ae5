"""Keeps one user's tokens from holding up other users, and from undoing a deletion."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException

from foldin.app.serving.group_commit import GroupCommit
from foldin.app.serving.tokens import Claim, Tokens
from foldin.app.serving.waiting import DEADLINE
from foldin.core.data.user import NOBODY, User
from foldin.core.errors import StoreUnavailable
from foldin.core.store.writer import StoreWriter, UserEdit

MAX_WAITING = 100
"""The most requests of one user's tokens that run or wait for their turn, in each worker."""


@dataclass
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class TokenGate:
    """Lets a user's tokens work on their history one request at a time.

    A write costs as much as the history is long, and a group commit as much as all its writes.
    So a group may hold only one such write for each user. The operator, with no token, never waits.
    """

    def __init__(self, commits: GroupCommit, writer: StoreWriter, tokens: Tokens) -> None:
        self._commits = commits
        self._tokens = tokens
        self._writer = writer
        self._queues: dict[str, _Queue] = {}

    async def write(
        self, token: Claim | None, edits: Mapping[str, UserEdit], item_ids: Sequence[str] = ()
    ) -> None:
        """Commits a caller's edits. A token's edits are of its own user only."""
        if token is None:
            await self._commits.write(edits, item_ids)
            return
        revoked = False

        def guarded(edit: UserEdit) -> UserEdit:
            def run(user: User) -> User | None:
                nonlocal revoked
                if user is NOBODY:  # another worker may have deleted them just now
                    revoked = token.is_revoked_by(self._writer.tombstone(token.user_id))
                return user if revoked else edit(user)

            return run

        async with self.turn(token):
            await self._commits.write({id_: guarded(each) for id_, each in edits.items()}, item_ids)
        if revoked:
            raise _revoked()

    @asynccontextmanager
    async def turn(self, token: Claim | None) -> AsyncIterator[None]:
        """Waits until the earlier requests of the token's user are done."""
        if token is None:
            yield
            return
        queue = self._queues.setdefault(token.user_id, _Queue())
        if queue.length >= MAX_WAITING:
            detail = f"a user's tokens cannot have more than {MAX_WAITING} requests under way"
            raise HTTPException(429, detail, {"Retry-After": "1"})
        queue.length += 1
        try:
            async with asyncio.timeout(DEADLINE), queue.lock:
                if self._tokens.is_revoked(token):
                    raise _revoked()
                yield
        except TimeoutError:
            raise StoreUnavailable("this user's requests did not finish in time") from None
        finally:
            queue.length -= 1
            if not queue.length:
                del self._queues[token.user_id]


def _revoked() -> HTTPException:
    return HTTPException(401, "the token's user was deleted", {"WWW-Authenticate": "Bearer"})
