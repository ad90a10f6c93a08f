"""Reads the issue, looks through the repository and fills in the settings that were left out."""

from typing import cast

from langchain_core.messages import HumanMessage

from forge.models import DEFAULT_MODEL
from forge.repo.relevance import relevant_files
from forge.repo.repository import Repository
from forge.sandbox import DEFAULT_TIMEOUT
from forge.state import ForgeState

DEFAULT_ATTEMPTS = 3
DEFAULTS = ForgeState(
    model=DEFAULT_MODEL, approve=False, test_command=None, test_timeout=DEFAULT_TIMEOUT, max_attempts=DEFAULT_ATTEMPTS
)


def intake(state: ForgeState) -> ForgeState:
    update = ForgeState(
        messages=[HumanMessage(state["issue"])],
        relevant_files=relevant_files(Repository(state["repo_path"]), state["issue"]),
        attempts=0,
        status="working",
    )
    return update | cast(ForgeState, {name: value for name, value in DEFAULTS.items() if name not in state})
