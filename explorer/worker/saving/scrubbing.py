"""Keeps the secrets that a run is given out of the database, where LangGraph would copy them."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata

from ..conventions import ERROR, MASK
from .database import Saver
from .forwarding import ForwardingSaver, Writes


class ScrubbingSaver(ForwardingSaver):
    def __init__(self, base: Saver, keys: Mapping[str, Any], secrets: list[str], marks: Mapping[str, str]) -> None:
        """Each of `keys` is stored with the value given here, which the thread holds already, or not at all.

        `marks` are added to the metadata, and tell the next action which keys it lacks.
        """
        super().__init__(base)
        self._keys, self._secrets, self._marks = keys, secrets, marks

    def _scrubbed(self, values: Mapping[str, Any]) -> Any:
        replaced = {key: self._keys.get(key, value) for key, value in values.items()}
        return {key: value for key, value in replaced.items() if value is not None or key not in self._keys}

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        config = {
            **config,
            "configurable": self._scrubbed(config["configurable"]),
            "metadata": self._scrubbed(config.get("metadata") or {}),
        }
        return super().put(config, checkpoint, self._scrubbed({**metadata, **self._marks}), new_versions)

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        rows = [(channel, self._masked(value) if channel == ERROR else value) for channel, value in writes]
        super().put_writes(config, rows, task_id, task_path)

    def _masked(self, error: object) -> object:
        if not isinstance(error, BaseException):
            return error
        text = repr(error)  # which is what LangGraph stores
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return error if text == repr(error) else text
