"""Conversations that a provider would reject, and the edits that mend them."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

from explorer.analysis.findings.duplicates import doubled
from explorer.analysis.findings.finding import Code, Finding, Mend
from explorer.analysis.findings.limits import LONG_CONTEXT, REJECTED_CONTEXT
from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.tool_calls import OpenCall, discarded_result, is_lost, pair
from explorer.analysis.findings.transcript import Said, Transcript
from explorer.analysis.no_result import NO_RESULT
from explorer.values.messages import blocks_of
from explorer.values.model import Object, Value
from explorer.values.paths import lookup
from explorer.values.plain import to_json
from explorer.values.preview import counted

_KEPT_START, _KEPT_END = 3000, 1000
_TOO_LONG = re.compile(
    r"context.(length|window|limit)|too (long|large|many tokens)|maximum.{0,30}tokens|overflow", re.I
)
_REJECTION = re.compile(r"\b4(00|22)\b|bad.?request|invalid.?(request|argument|chat)|tool_(call|use|result)", re.I)
_HIDDEN_CONTENT = ("function_call", "audio", "refusal", "parsed", "tool_outputs")


def broken_messages(scope: Scope) -> Iterator[Finding]:
    for transcript in scope.transcripts:
        yield from _Check(transcript, scope).findings()


class _Check:
    def __init__(self, transcript: Transcript, scope: Scope) -> None:
        self._transcript, self._said, self._scope = transcript, transcript.said, scope
        self._last_reply = max(
            (index for index, said in enumerate(self._said) if said.role == "ai" and not _is_empty(said)), default=-1
        )

    def findings(self) -> Iterator[Finding]:
        copies = doubled(self._transcript, self._scope)
        pairing = pair(self._transcript, copies)
        for waiting in pairing.unanswered:
            if is_lost(waiting, self._transcript, self._scope):
                yield self._unanswered(waiting)
        for index in pairing.orphans:
            text = f"{self._transcript.path(index)} is the result of a tool call that is not in the conversation."
            yield self._removal("orphan-tool-result", text, [index])
        if extra := sorted({*copies, *pairing.second_results}):
            what = (
                "repeats an earlier message" if len(extra) == 1 else f"and {len(extra) - 1:,} more repeat earlier ones"
            )
            text = f"{self._transcript.path(extra[0])} {what}, as when a reducer appends a list that was sent whole."
            yield self._removal("duplicate-messages", text, extra)
        for index, said in enumerate(self._said):
            if index not in copies and _is_empty(said):
                whose = "model" if said.role == "ai" else "user"
                text = (
                    f"{self._transcript.path(index)} is an empty message from the {whose}, which some providers reject."
                )
                yield self._removal("empty-message", text, [index])
        yield from self._oversized({*extra, *pairing.orphans})

    def _found(self, code: Code, text: str, index: int, **details: Any) -> Finding:
        said, error = self._said[index], self._scope.error
        # A later reply shows that the provider takes a harmless fault.
        is_tolerated = code in ("empty-message", "duplicate-messages") and self._last_reply > index
        is_rejected = bool(_REJECTION.search(error) or (said.answers and said.answers in error))
        defaults = {
            "path": self._transcript.path(index),
            "likely": self._transcript.is_guessed and code not in ("unanswered-tool-call", "oversized-message"),
            "blocks": is_rejected and not is_tolerated and not _TOO_LONG.search(error),
            "subject": str(said.answers or lookup(said.message, ["id"]) or index),
        }
        return self._scope.found(code, text, **defaults | details)

    def _removal(self, code: Code, text: str, indexes: Sequence[int]) -> Finding:
        mends = tuple(Mend("remove", index, self._transcript.path(index)) for index in indexes)
        repair = f"Remove {mends[0].path}." if len(mends) == 1 else f"Remove the {len(mends):,} later copies."
        return self._found(code, text, indexes[0], repair=repair, mends=mends)

    def _unanswered(self, waiting: OpenCall) -> Finding:
        path, late = self._transcript.path, waiting.misplaced_at
        call = f"The call {self._scope.quote_call(waiting.call)} ({waiting.call.id}) in {path(waiting.index)}"
        real = discarded_result(waiting, self._transcript, self._scope) if late is None else self._said[late].message
        # A repair is JSON, in which a date or an array would become something else. No model reads an artifact.
        is_cut = real and to_json(real.get("artifact")) != real.get("artifact")
        if real and is_cut:
            real = copy(real)
            del real["artifact"]
        result = real or self._error_result(waiting)
        mends = [Mend("insert", waiting.due_at, path(waiting.due_at), json.dumps(to_json(result)))]
        cut = ", without its artifact" if is_cut else ""
        if late is None and real:
            text = f"{call} has no result. The tool finished, but its step did not, so the result was dropped."
            repair = f"Insert the tool's stored result at {mends[0].path}{cut}."
        elif late is None:
            text, repair = f"{call} has no result, and none is coming.", f"Insert an error result at {mends[0].path}."
        else:
            text, repair = f"{call} has its result out of place.", f"Move {path(late)} to {mends[0].path}{cut}."
            mends.append(Mend("remove", late, path(late)))
        details: dict[str, Any] = {"repair": repair, "mends": tuple(mends), "subject": str(waiting.call.id)}
        if self._scope.head.status in ("pending", "failed") and waiting.index >= self._last_reply:
            details["blocks"] = True  # no model has got past it
        return self._found("unanswered-tool-call", text, waiting.index, **details)

    def _error_result(self, waiting: OpenCall) -> Value:
        """In the shape of the message that called."""
        caller = self._said[waiting.index].message
        result = {"content": NO_RESULT, "tool_call_id": waiting.call.id}
        if not isinstance(caller, Object) and "role" in caller:
            return {"role": "tool", **result}
        result |= {"type": "tool", "name": waiting.call.name, "status": "error"}
        return Object("langchain_core.messages.tool.ToolMessage", result) if isinstance(caller, Object) else result

    def _oversized(self, removed: set[int]) -> Iterator[Finding]:
        """Once one is shortened, another may hold most of what is left."""
        sizes = {index: len(said.text) for index, said in enumerate(self._said) if index not in removed}
        was_rejected = bool(_TOO_LONG.search(self._scope.error))
        limit = REJECTED_CONTEXT if was_rejected else LONG_CONTEXT
        while (total := sum(sizes.values())) >= limit:
            indexes = [max(sizes, key=sizes.__getitem__)]
            if was_rejected and sizes[indexes[0]] * 2 <= total:  # as after parallel reads of large files
                indexes = [n for n, size in sizes.items() if size >= REJECTED_CONTEXT and self._said[n].role == "tool"]
            if sum(sizes[index] for index in indexes) * 2 <= total:
                return
            for index in indexes:
                share = f"{sizes[index] * 100 // total}% of the conversation's text"
                text = f"{self._transcript.path(index)} holds {counted(sizes[index], 'character')}, {share}."
                repair = f"Shorten it to its first {_KEPT_START:,} and last {_KEPT_END:,} characters."
                mends = tuple(self._shortened(index))
                yield self._found("oversized-message", text, index, repair=repair, mends=mends, blocks=was_rejected)
                sizes[index] = _KEPT_START + _KEPT_END
            limit = LONG_CONTEXT

    def _shortened(self, index: int) -> Iterator[Mend]:
        """Its text becomes one block, and images and the like stay."""
        said = self._said[index]
        text, content = said.text, said.message["content"]
        cut = len(text) - _KEPT_START - _KEPT_END
        short: Value = f"{text[:_KEPT_START]}\n[{cut:,} characters were cut here.]\n{text[-_KEPT_END:]}"
        if isinstance(content, list):
            others = [block for block in blocks_of(said.message) if not isinstance(block, str)]
            short = [*others, {"type": "text", "text": short}]
        yield Mend("set", index, self._transcript.path(index, "content"), json.dumps(to_json(short)))


def _is_empty(said: Said) -> bool:
    if said.role not in ("ai", "human") or said.calls or blocks_of(said.message):
        return False
    holders = (said.message, said.message.get("additional_kwargs"))
    return not any(holder.get(key) for holder in holders if isinstance(holder, dict) for key in _HIDDEN_CONTENT)
