"""What a thread remembers. Descriptions on the fields are part of the schemas that the model is given."""

import operator
from typing import Annotated, Literal, TypedDict

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from pydantic import BaseModel, Field

Kind = Literal["bug", "feature", "chore"]
Status = Literal["working", "passed", "gave_up", "rejected"]


class Plan(BaseModel):
    """How to resolve the issue."""

    summary: str = Field(description="The cause and the remedy, in one or two sentences.")
    files: list[str] = Field(min_length=1, max_length=8, description="Paths of the files to change or create.")
    steps: list[str] = Field(description="What to do, with the names that the files must agree on.")


class Replacement(BaseModel):
    """One change to a file."""

    old: str = Field(description="Text that occurs exactly once in the file. Empty to append, or to fill a new file.")
    new: str = Field(description="The text to put there.")


class Change(BaseModel):
    """The changes to one file."""

    summary: str = Field(description="What changes and why, in one sentence.")
    replacements: list[Replacement]


class FileEdit(BaseModel):
    """The changes to the file at `path`."""

    path: str
    summary: str
    replacements: list[Replacement]


class TestResult(BaseModel):
    __test__ = False  # Keeps pytest from collecting this class.

    passed: bool
    summary: str
    command: str
    output: str
    found_tests: bool = True


class ForgeState(TypedDict, total=False):
    issue: str
    repo_path: str
    model: str
    approve: bool
    test_command: str | None
    test_timeout: float
    max_attempts: int
    allow_network: bool
    allow_read: list[str]

    messages: Annotated[list[AnyMessage], add_messages]
    relevant_files: list[str]
    kind: Kind
    plan: Plan
    edits: Annotated[list[FileEdit], operator.add]
    test_result: TestResult
    attempts: int
    status: Status


class EditorTask(TypedDict):
    """What `Send` hands to one editor."""

    file: str
    issue: str
    plan: Plan
    earlier_edits: list[FileEdit]
    repo_path: str
    model: str


STORED_CLASSES = (Plan, Replacement, FileEdit, TestResult)
