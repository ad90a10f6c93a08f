"""Mishaps for one editor. They are callbacks of one run and not part of the thread, so a resume is spared."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage

from forge.checkpoint import Saver
from forge.prompts import file_to_edit
from forge.run import thread_config, thread_name

PATIENCE_SECONDS = 30
POLL_SECONDS = 0.01


def kill_process() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def drop_connection() -> None:
    raise ConnectionError("the model went away")


@dataclass(eq=False)
class EditorFault(BaseCallbackHandler):
    """Strikes the editor of `file` as it calls the model, once the other editors' work is stored."""

    saver: Saver
    number: int
    file: str
    strike: Callable[[], None]
    raise_error = True

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any) -> None:
        if file_to_edit(messages[0][-1].text) != self.file:
            return
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._others_are_stored():
            if time.monotonic() > deadline:
                raise TimeoutError("The other editors did not finish.")
            time.sleep(POLL_SECONDS)
        self.strike()

    def _others_are_stored(self) -> bool:
        head = self.saver.get_tuple(thread_config(thread_name(self.number)))
        assert head is not None
        stored = sum(channel == "edits" for _, channel, _ in head.pending_writes or ())
        return stored == len(head.checkpoint["channel_values"]["plan"].files) - 1
