"""The configs by which a saver addresses a thread, a namespace or a checkpoint."""

from typing import Any

from langchain_core.runnables import RunnableConfig


def address(thread_id: str, ns: str = "", checkpoint_id: str | None = None) -> RunnableConfig:
    place: dict[str, Any] = {"thread_id": thread_id, "checkpoint_ns": ns}
    return {"configurable": {**place, "checkpoint_id": checkpoint_id} if checkpoint_id else place}


def namespace_in(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns", ""))


def checkpoint_in(config: RunnableConfig | None) -> str | None:
    return config["configurable"].get("checkpoint_id") if config else None
