"""Edits one file of the plan. The editors of a plan run side by side."""

from forge import markdown, prompts
from forge.models.asking import ask
from forge.repo.patch import diff_of
from forge.repo.repository import Repository
from forge.state import Change, EditorTask, FileEdit, ForgeState

INSTRUCTIONS = f"Carry out the plan in the file to edit. Others edit the plan's other files. {prompts.HOW_TO_REPLACE}"


def editor(state: EditorTask) -> ForgeState:
    repository = Repository(state["repo_path"])
    path = repository.checked_path(state["file"])
    earlier = state["earlier_edits"]
    others = [other for other in state["plan"].files if other != state["file"]]
    prompt = prompts.sections(
        {
            "Issue": state["issue"],
            "Plan": markdown.plan(state["plan"]),
            "The plan's other files, before their edits": prompts.background(repository, others, earlier),
            prompts.FILE_TO_EDIT: prompts.file_section(repository, path, earlier),
        }
    )

    def as_edit(change: Change) -> FileEdit:
        return FileEdit(path=path, summary=change.summary, replacements=change.replacements)

    reply = ask(
        state["model"],
        Change,
        INSTRUCTIONS,
        prompt,
        check=lambda change: repository.edited([*earlier, as_edit(change)]),
    )
    edit = as_edit(reply.answer)
    report = markdown.with_diff(f"`{path}`: {edit.summary}", diff_of(repository, [edit], earlier))
    return {"edits": [edit], "messages": [reply.as_message("editor", report)]}
