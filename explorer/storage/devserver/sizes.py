"""Measures the server's tables, which are in memory."""

from collections import defaultdict
from collections.abc import Sequence

from explorer.storage.devserver.folder import Folder
from explorer.storage.maintenance import BlobKey, ChannelBytes, RowGroup


class DevServerSizes:
    packs_values = False

    def __init__(self, folder: Folder) -> None:
        self._folder, tables = folder, folder.tables()
        self._groups: dict[str, list[RowGroup]] = defaultdict(list)
        self._values: dict[str, list[ChannelBytes]] = defaultdict(list)
        self._writes: dict[str, list[ChannelBytes]] = defaultdict(list)
        for key in {*tables.checkpoints, *tables.writes}:
            own = [ChannelBytes(key[0], write.channel, len(write.data or b"")) for write in tables.writes.get(key, ())]
            saved = tables.checkpoints.get(key)
            size = sum(write.size for write in own) + (
                len(saved.checkpoint[1]) + len(saved.metadata[1]) if saved else 0
            )
            self._groups[key[0]].append(RowGroup(*key[:2], "checkpoint" if saved else "writes", key[2], "", size))
            self._writes[key[0]] += own
        for thread_id, ns, channel, version, size in tables.value_sizes():
            self._groups[thread_id].append(RowGroup(thread_id, ns, "blob", channel, version, size))
            self._values[thread_id].append(ChannelBytes(thread_id, channel, size))
        self._without_checkpoints = sorted(self._groups.keys() - tables.ids.keys())

    def on_disk(self) -> int:
        return sum(path.stat().st_size for path in self._folder.path.glob("*.pckl"))

    def row_groups(self, thread_ids: Sequence[str]) -> list[RowGroup]:
        return [group for thread_id in thread_ids for group in self._groups.get(thread_id, ())]

    def threads_without_checkpoints(self) -> list[str]:
        return self._without_checkpoints

    def unnamed_blobs(self, thread_ids: Sequence[str]) -> set[BlobKey]:
        return set()  # only a prune asks

    def values(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        return [value for thread_id in thread_ids for value in self._values.get(thread_id, ())]

    def writes(self, thread_ids: Sequence[str]) -> list[ChannelBytes]:
        return [write for thread_id in thread_ids for write in self._writes.get(thread_id, ())]
