"""Opens a checkpointer that no other backend reads natively."""

from explorer.storage.saver.store import SaverStore


def open_saver(saver: object) -> SaverStore:
    return SaverStore(saver)
