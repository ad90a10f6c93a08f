"""Tells the worker that what it writes must be encrypted, even if the graph's own checkpointer would not."""

import base64
import functools
from contextlib import closing

from explorer.history.choosing import ThreadFilter, choose_keys
from explorer.runner.project import Project
from explorer.runner.secrets import shell_variables
from explorer.storage import open_store
from explorer.storage.encryption import encrypted_sample
from explorer.storage.store import Store
from explorer.worker.conventions import AES_KEY
from explorer.worker.protocol import Ciphertext


def ciphertext_for(store: Store, project: Project, thread_id: str, *, is_new: bool) -> Ciphertext | None:
    """A new thread is encrypted if the most recent one is. So is an older one in plain, once the key is set."""
    own = None if is_new else encrypted_sample(store, thread_id)
    sample = own or (_of_newest_thread(store) if is_new else None)
    if not (sample or is_new) and AES_KEY in {**project.variables, **shell_variables()}:
        sample = _of_database(str(store.location))
    return sample and Ciphertext(sample[0], base64.b64encode(sample[1]).decode(), is_own=bool(own))


def _of_newest_thread(store: Store) -> tuple[str, bytes] | None:
    return next((encrypted_sample(store, key.thread_id) for key in choose_keys(store, ThreadFilter(limit=1))), None)


@functools.cache  # an action on many threads must not list them all for each
def _of_database(location: str) -> tuple[str, bytes] | None:
    with closing(open_store(location)) as store:
        return _of_newest_thread(store)
