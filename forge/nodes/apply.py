"""Joins the editors' work into one patch and, where asked to, waits for its approval."""

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from forge import markdown
from forge.nodes.approval import approved, rejection
from forge.repo.patch import make_patch
from forge.repo.repository import Repository
from forge.state import ForgeState

QUESTION = "Apply these edits and run the tests?"


def apply(state: ForgeState) -> ForgeState:
    repository = Repository(state["repo_path"])
    if not make_patch(repository, state["edits"]):
        return {"status": "gave_up", "messages": [AIMessage("The edits change nothing. Giving up.", name="apply")]}

    files = list(repository.edited(state["edits"]))
    messages: list[AnyMessage] = []
    if state["approve"]:
        if not approved(state, QUESTION):
            return rejection()
        messages.append(HumanMessage("Approved."))
    messages.append(AIMessage(f"Applied the edits to {markdown.counted(len(files), 'file')}.", name="apply"))
    return {"status": "working", "messages": messages}
