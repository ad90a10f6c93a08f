"""Whether a copy of a thread is up to date. A result, an error or a question can come with no new checkpoint."""

from contextlib import suppress

from explorer.errors import CannotRead
from explorer.history.secrets import secrets_by_thread
from explorer.storage.encryption import Cipher
from explorer.storage.store import STATUS_CHANNELS, Key, Store, ThreadKey, WriteRow
from explorer.values.masking import blob_without


def latest_writes(store: Store, key: ThreadKey) -> dict[Key, list[WriteRow]]:
    """Those of the head, and of the heads of the subgraphs under way. In plain, where the key is at hand."""
    thread_id, head_id = key.thread_id, key.head_id or ""
    places: list[Key] = [(thread_id, "", head_id)]
    for ns in filter(None, store.namespaces(thread_id)) if key.latest_id != head_id else ():
        places += [(thread_id, ns, found) for found in store.checkpoint_ids(thread_id, ns)[:1] if found > head_id]
    return {place: list(row.writes) for place in places if (row := store.whole_checkpoint(*place)) and row.writes}


def has_latest_writes(source: Store, target: Store, key: ThreadKey) -> bool:
    """The target may have more, since the application may have gone on there."""
    cipher = Cipher(source.location)

    def is_copy(ours: WriteRow, theirs: WriteRow | None) -> bool:
        if theirs is None or theirs.channel != ours.channel:
            return False
        data, copied = bytes(ours.data or b""), bytes(theirs.data or b"")
        with suppress(CannotRead):
            copied = bytes(cipher.decrypted(theirs.type, copied)[1] or b"")
        if data == copied or ours.channel not in STATUS_CHANNELS:
            return data == copied
        secrets = secrets_by_thread(source, [key.thread_id], thorough=True)[key.thread_id]
        return blob_without(list(secrets), ours.type, data) == copied

    for place, writes in latest_writes(source, key).items():
        copy = target.whole_checkpoint(*place)
        there = {(write.task_id, write.idx): write for write in copy.writes} if copy else {}
        if not all(is_copy(write, there.get((write.task_id, write.idx))) for write in writes):
            return False
    return True
