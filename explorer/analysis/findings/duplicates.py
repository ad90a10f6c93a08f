"""Messages that a reducer doubled: a node or a client sent the whole list again, and it was appended."""

from collections.abc import Iterator
from functools import cache

from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.transcript import Said, Transcript
from explorer.history.delta import spelled_out
from explorer.values.decode import decode
from explorer.values.model import Value, item_id


def doubled(transcript: Transcript, scope: Scope) -> set[int]:
    """The indexes of the later copies."""
    copies, first = set(_sent_again(transcript, scope)), dict[object, int]()
    for index, said in enumerate(transcript.said):
        original = index if (key := item_id(said.message)) is None else first.setdefault(key, index)
        if original != index and transcript.said[original].content == said.content:
            copies.add(index)
    return copies


def _sent_again(transcript: Transcript, scope: Scope) -> Iterator[int]:
    """People and models do repeat themselves, so a copy counts only if one write brought it along with more."""
    contents = [said.content for said in transcript.said]
    resent = cache(lambda: _later_writes(transcript, scope))
    kept, index = contents[:1], 1
    while index < len(contents):
        blocks = (contents[:index], kept) if contents[index] == contents[0] else ()
        for block in blocks:
            if contents[index : index + len(block)] == block and any(w[: len(block)] == block for w in resent()):
                yield from range(index, index + len(block))
                index += len(block)
                break
        else:
            kept.append(contents[index])
            index += 1


def _later_writes(transcript: Transcript, scope: Scope) -> list[list[Value]]:
    """Those of several messages, after the first write, that a reducer could not have merged by id."""
    rows = scope.reader.writes_to(scope.branch[1:], transcript.key)
    writes = [decode(row.type, row.data) for step in scope.branch[:0:-1] for row in rows.get(step.checkpoint_id, ())]
    first_id = item_id(transcript.said[0].message)
    return [
        [Said.of(spelled_out(item)).content for item in write]
        for write in writes[1:]
        if isinstance(write, list) and len(write) > 1 and (first_id is None or item_id(write[0]) != first_id)
    ]
