"""Lists each call of a LangChain chat model, and answers it from the record or stops it if it must not be live."""

import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import BaseModel

from .. import compat
from ..compat import Function
from ..errors import describe
from ..protocol import ModelMode
from .replies import fitted
from .runs import ModelCall, TaskRun

_in_call: ContextVar[BaseChatModel | None] = ContextVar("in_call", default=None)
"""The model whose call is listed already, since one of its methods calls another."""


class _RecordedModel(BaseChatModel):
    """Takes the real model's place for one call, so that its client, cache and rate limiter are never reached."""

    reply: AIMessage

    @property
    def _llm_type(self) -> str:
        return "recorded"

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.reply)])

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        fields = self.reply.model_dump(exclude={"type", "tool_calls", "invalid_tool_calls", "tool_call_chunks"})
        calls = [{**call, "args": json.dumps(call["args"], default=str)} for call in self.reply.tool_calls]
        chunks: Any = [
            {"name": call["name"], "args": call["args"], "id": call["id"], "index": index}
            for index, call in enumerate([*calls, *self.reply.invalid_tool_calls])
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk(**{**fields, "chunk_position": "last"}, tool_call_chunks=chunks)
        )


class Models:
    def __init__(self, mode: ModelMode, running: Callable[[], TaskRun], replies: Iterable[AIMessage] = ()) -> None:
        self._mode, self._running, self._replies = mode, running, iter(replies)
        self.has_gone_live = False

    @contextmanager
    def intercepting(self) -> Iterator[None]:
        wrappers = (self._generate, self._agenerate, self._stream, self._astream)
        with ExitStack() as patches:
            patches.enter_context(compat.around_chat_models(*wrappers))
            for name in ("generate", "agenerate", "stream", "astream") if self._mode != "live" else ():
                patches.enter_context(compat.patched(BaseLLM, name, self._refuse_completion))
            yield

    def _refuse_completion(self, *_: Any, **__: Any) -> None:
        raise self._running().stop("It calls a text completion model, whose replies are never on record.")

    @contextmanager
    def _call(self, model: BaseChatModel, messages: Any, options: dict[str, Any]) -> Iterator[tuple[Any, ModelCall]]:
        """Yields the model that is to answer."""
        run = self._running()
        run.check()
        given = {key: _plain(value) for key, value in options.items() if value is not None and _is_sent(key)}
        name = next(filter(None, (getattr(model, key, None) for key in ("model_name", "model", "model_id"))), None)
        call = ModelCall(
            run.label,
            name if isinstance(name, str) else type(model).__name__,
            [message.model_copy(deep=True) for message in compat.model_messages(model, messages)],
            given.pop("tools", []),
            given,
        )
        run.reported.model_calls.append(call)
        if self._mode == "none":
            raise run.stop("The model was not called.")
        if self._mode == "recorded":
            if (reply := next(run.replies, None)) is None and (own := next(self._replies, None)):
                reply = fitted(own, call)
            if reply is None:
                run.reported.lacks_reply = True
                raise run.stop(f"No reply is on record for this model call of {run.label}, so it was not made.")
            model = _RecordedModel(reply=reply.model_copy(deep=True), cache=False)
        call.source = self._mode
        self.has_gone_live |= self._mode == "live"
        try:
            yield model, call
        except Exception as error:
            call.error = describe(error)
            raise

    def _generate(self, generate: Function) -> Function:
        def wrapper(model: BaseChatModel, messages: Any, **options: Any) -> Any:
            if _is_listed(model):
                return generate(model, messages, **options)
            with self._call(model, messages, options) as (answering, call), _listed(model):
                return _noted(call, generate(answering, messages, **options))

        return wrapper

    def _agenerate(self, generate: Function) -> Function:
        async def wrapper(model: BaseChatModel, messages: Any, **options: Any) -> Any:
            if _is_listed(model):
                return await generate(model, messages, **options)
            with self._call(model, messages, options) as (answering, call), _listed(model):
                return _noted(call, await generate(answering, messages, **options))

        return wrapper

    def _stream(self, stream: Function) -> Function:
        def wrapper(model: BaseChatModel, input: Any, *arguments: Any, **options: Any) -> Iterator[Any]:
            if _is_listed(model):
                yield from stream(model, input, *arguments, **options)
                return
            with self._call(model, input, options) as (answering, call):
                chunks = stream(answering, input, *arguments, **options)
                while True:
                    with _listed(model):  # only while it works: between chunks, the user's code runs
                        if (chunk := next(chunks, None)) is None:
                            break
                    yield _added(call, chunk, options)

        return wrapper

    def _astream(self, stream: Function) -> Function:
        async def wrapper(model: BaseChatModel, input: Any, *arguments: Any, **options: Any) -> AsyncIterator[Any]:
            if _is_listed(model):
                async for chunk in stream(model, input, *arguments, **options):
                    yield chunk
                return
            with self._call(model, input, options) as (answering, call):
                chunks = stream(answering, input, *arguments, **options)
                while True:
                    with _listed(model):
                        if (chunk := await anext(chunks, None)) is None:
                            break
                    yield _added(call, chunk, options)

        return wrapper


def _is_listed(model: BaseChatModel) -> bool:
    return isinstance(model, _RecordedModel) or _in_call.get() is model


@contextmanager
def _listed(model: BaseChatModel) -> Iterator[None]:
    token = _in_call.set(model)
    try:
        yield
    finally:
        _in_call.reset(token)


def _noted(call: ModelCall, result: ChatResult) -> ChatResult:
    call.reply = result.generations[0].message.model_copy(deep=True) if result.generations else None
    return result


def _added(call: ModelCall, chunk: Any, options: dict[str, Any]) -> Any:
    """The reply is kept up to date, since the caller may not read the stream to its end."""
    if isinstance(chunk, BaseMessage):
        call.reply = chunk if call.reply is None else call.reply + chunk  # type: ignore[assignment]
    else:  # a stream of events gathers its reply in an argument
        call.reply = getattr(options.get("stream"), "output_message", None)
    return chunk


def _is_sent(option: str) -> bool:
    return option not in ("config", "run_manager", "stream") and not option.startswith("ls_")


def _plain(value: Any) -> Any:
    """As JSON. A provider may take a schema as a class, or as an object of its own."""
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    if isinstance(value, BaseModel):
        return _plain(getattr(value, "tool_call_schema", None) or value.model_dump(exclude_none=True))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else f"‹{type(value).__name__}›"
