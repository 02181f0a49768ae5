"""Merging one user into another, in a store whose writes are atomic only for one user."""

from foldin.core.data.attributes import merge_attributes
from foldin.core.data.user import User
from foldin.core.store.base import Store
from foldin.core.store.writer import StoreWriter


def try_merge(store: Store, writer: StoreWriter, user_id: str, visitor_id: str) -> bool:
    """Copy a visitor to a user, then delete the visitor. False if it must be tried again.

    The visitor is deleted only at the revision that was copied, and a copy always makes a new
    revision, even if it adds nothing. So of merges that cross or form a ring, one at least finds
    its visitor changed, and a record always has a holder. Copying twice adds nothing twice.
    """
    (stored,) = store.read_users([visitor_id], vectors=False)
    if stored.document is None:
        store.ensure_durable()
        return True
    visitor = User.unpack(stored.document)

    def copy(user: User) -> User:
        history = user.history.merged(visitor.history, add_up=True)
        return User(history, merge_attributes(visitor.attributes, user.attributes))

    writer.edit_users({user_id: copy})
    return writer.delete_if_unchanged(stored)
