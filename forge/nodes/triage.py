"""Decides what kind of work the issue asks for."""

from pydantic import BaseModel, Field

from forge import prompts
from forge.models.asking import ask
from forge.state import ForgeState, Kind

INSTRUCTIONS = """\
Classify the issue. A bug is behaviour that is wrong, a feature is behaviour that is missing, and a chore changes no \
behaviour."""


class Triage(BaseModel):
    """The kind of an issue."""

    kind: Kind
    reason: str = Field(description="One sentence.")


def triage(state: ForgeState) -> ForgeState:
    reply = ask(state["model"], Triage, INSTRUCTIONS, prompts.sections({"Issue": state["issue"]}))
    kind = reply.answer.kind
    return {"kind": kind, "messages": [reply.as_message("triage", f"This is a **{kind}**. {reply.answer.reason}")]}
