"""Joins the editors' work into one patch and, where asked to, waits for its approval."""

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.types import interrupt
from pydantic import TypeAdapter, ValidationError

from forge import markdown
from forge.repo.patch import make_patch
from forge.repo.repository import Repository
from forge.state import ForgeState

QUESTION = "Apply these edits and run the tests? Answer true or false."


def apply(state: ForgeState) -> ForgeState:
    repository = Repository(state["repo_path"])
    patch = make_patch(repository, state["edits"])
    if not patch:
        return {"status": "gave_up", "messages": [AIMessage("The edits change nothing. Giving up.", name="apply")]}

    files = list(repository.edited(state["edits"]))
    messages: list[AnyMessage] = []
    if state["approve"]:
        if not _approved(files, patch):
            return {"status": "rejected", "messages": [HumanMessage("Rejected.")]}
        messages.append(HumanMessage("Approved."))
    messages.append(AIMessage(f"Applied the edits to {markdown.counted(len(files), 'file')}.", name="apply"))
    return {"status": "working", "messages": messages}


def _approved(files: list[str], patch: str) -> bool:
    question = QUESTION
    while True:
        answer = interrupt({"question": question, "files": files, "patch": patch})
        try:
            return TypeAdapter(bool).validate_python(answer)
        except ValidationError:
            question = f"{answer!r} is neither yes nor no. {QUESTION}"
