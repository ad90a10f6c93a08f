"""Repairs the planned files after the tests failed."""

from pydantic import BaseModel, Field

from forge import markdown, prompts
from forge.errors import EditError
from forge.models.asking import ask
from forge.repo.patch import diff_of, make_patch
from forge.repo.repository import Repository
from forge.state import FileEdit, ForgeState

INSTRUCTIONS = f"""\
The tests fail after the plan was carried out. Find the cause and repair it in the planned files. Never weaken a test \
to make it pass. If the cause is in another file, name that file and give no edits. {prompts.HOW_TO_REPLACE}"""


class Repair(BaseModel):
    """Why the tests fail, and the edits that make them pass."""

    diagnosis: str = Field(description="The cause, in one or two sentences.")
    edits: list[FileEdit]


def fixer(state: ForgeState) -> ForgeState:
    repository = Repository(state["repo_path"])
    planned = [repository.checked_path(path) for path in state["plan"].files]
    earlier = state["edits"]
    result = state["test_result"]
    prompt = prompts.sections(
        {
            "Issue": state["issue"],
            "Plan": markdown.plan(state["plan"]),
            "Edits so far": "\n".join(f"- {edit.path}: {edit.summary}" for edit in earlier),
            "The planned files now": "\n\n".join(prompts.file_section(repository, path, earlier) for path in planned),
            "Test run": markdown.paragraphs(result.summary, markdown.code(result.output)),
        }
    )

    def check(repair: Repair) -> None:
        for edit in repair.edits:
            if repository.checked_path(edit.path) not in planned:
                raise EditError(f"{edit.path} is not one of the planned files: {', '.join(planned)}.")
        if not make_patch(repository, [*earlier, *repair.edits]):
            raise EditError("Undoing every edit does not resolve the issue.")

    reply = ask(state["model"], Repair, INSTRUCTIONS, prompt, check)
    report = markdown.with_diff(reply.answer.diagnosis, diff_of(repository, reply.answer.edits, earlier))
    return {"edits": reply.answer.edits, "messages": [reply.as_message("fixer", report)]}
