"""Stops a task that fails only because the run has no Store. Its error would replace the application's own."""

import re
import traceback
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.store.base import BaseStore

from ..errors import is_plumbing
from ..graphs.stores import SUPPLY_A_STORE
from ..remedies import Advice
from .halting import Halts

_SAYS_SO = re.compile(r"Cannot inject store|Missing required config key 'store'|\b[Ss]tore is required")


class MissingStore(BaseCallbackHandler):
    """As a callback, it sees an error before a retry does, or a ToolNode that would hand it to the model."""

    run_inline = True

    def __init__(self, halts: Halts) -> None:
        self._halts = halts

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if _lacks_store(error):
            raise self._halts.halt(Advice(f"A task uses a Store, and the run has none. {SUPPLY_A_STORE}"))

    on_tool_error = on_chain_error


def _lacks_store(error: BaseException) -> bool:
    if not isinstance(error, AttributeError):
        return isinstance(error, ValueError | RuntimeError) and bool(_SAYS_SO.search(str(error)))
    if not str(error).startswith("'NoneType'") or not hasattr(BaseStore, error.name or ""):
        return False
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    codes = (frame.f_code for frame in frames if not is_plumbing(frame.f_globals.get("__name__", "")))
    return any({"store", "get_store"} & {*code.co_names, *code.co_varnames} for code in codes)
