"""Shows the user the patch, and asks."""

from langchain_core.messages import HumanMessage
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD
from langgraph.config import get_config
from langgraph.types import interrupt
from pydantic import TypeAdapter, ValidationError

from forge.repo.patch import make_patch
from forge.repo.repository import Repository
from forge.state import ForgeState

HOW_TO_ANSWER = " Answer true or false."


def approved(state: ForgeState, question: str) -> bool:
    repository = Repository(state["repo_path"])
    shown = {"files": list(repository.edited(state["edits"])), "patch": make_patch(repository, state["edits"])}
    complaint = ""
    while True:
        answer = interrupt({"question": complaint + question + HOW_TO_ANSWER, **shown})
        try:
            return TypeAdapter(bool).validate_python(answer)
        except ValidationError:
            complaint = f"{answer!r} is neither yes nor no. "


def has_answer() -> bool:
    """Whether the running node was resumed with an answer. LangGraph has no public way to tell without asking."""
    scratchpad = get_config()["configurable"][CONFIG_KEY_SCRATCHPAD]
    return bool(scratchpad.resume) or scratchpad.get_null_resume(False) is not None


def rejection() -> ForgeState:
    return {"status": "rejected", "messages": [HumanMessage("Rejected.")]}
