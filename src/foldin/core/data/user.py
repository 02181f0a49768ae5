"""All that is stored of one user, and its packed form."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from foldin.core.data.attributes import Attributes
from foldin.core.data.history import NO_HISTORY, RECORD, History


@dataclass(frozen=True, eq=False)
class User:
    history: History = NO_HISTORY
    attributes: Attributes = field(default_factory=dict)

    def pack(self) -> bytes:
        """Serialise the user as their stored document."""
        history = self.history
        return msgspec.msgpack.encode(
            (history.records.tobytes(), sorted(history.types), history.event_ids, self.attributes)
        )

    @staticmethod
    def unpack(document: bytes | None) -> User:
        """Deserialise a stored document. No document, an unknown user, gives `NOBODY`."""
        if document is None:
            return NOBODY
        records, types, event_ids, attributes = msgspec.msgpack.decode(document)
        history = History(np.frombuffer(records, RECORD), frozenset(types), event_ids)
        return User(history, attributes)


NOBODY = User()
"""An unknown user. Compare with `is`: a known user may have no records or attributes either."""
