"""Chooses the files to change and says how. No later node may touch another file."""

from forge import markdown, prompts
from forge.models.asking import ask
from forge.repo.repository import Repository
from forge.state import ForgeState, Kind, Plan

INSTRUCTIONS = """\
Plan how to resolve the issue. Name every file that must be changed or created and no other, by its path from the top \
of the repository, source files first. Each file is edited by someone who cannot see the other edits, so spell out \
any new name or signature in the steps."""

GUIDANCE: dict[Kind, str] = {
    "bug": "Fix the cause, and add a test that fails without the fix.",
    "feature": "Add tests for the new behaviour.",
    "chore": "Keep the behaviour and the tests as they are.",
}


def planner(state: ForgeState) -> ForgeState:
    repository = Repository(state["repo_path"])
    files = state["relevant_files"]
    prompt = prompts.sections(
        {
            "Files in the repository": "\n".join(files),
            "The most relevant files": prompts.background(repository, files, state["edits"]),
            "Issue": state["issue"],
        }
    )
    reply = ask(
        state["model"],
        Plan,
        f"{INSTRUCTIONS} {GUIDANCE[state['kind']]}",
        prompt,
        check=lambda plan: [repository.original(path) for path in plan.files],
    )
    plan = reply.answer
    plan.files = list(dict.fromkeys(map(repository.checked_path, plan.files)))
    return {"plan": plan, "messages": [reply.as_message("planner", markdown.plan(plan))]}
