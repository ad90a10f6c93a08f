"""Runs the tests with this branch's edits."""

from functools import partial

from langchain_core.messages import ToolMessage

from forge import markdown, sample
from forge.errors import ConfinementError
from forge.nodes.approval import approved, has_answer, rejection
from forge.sandbox import run_tests
from forge.state import ForgeState, Status, TestResult

QUESTION = "Run the model's code with your rights, your files and your network?"


def tester(state: ForgeState) -> ForgeState:
    result = _result_if_allowed(state)
    if result is None:
        return rejection()
    attempts = state["attempts"] + 1
    status = status_after(result, state["max_attempts"] - attempts)
    verdict = result.summary
    if status == "gave_up":
        verdict += f" Giving up after {markdown.counted(attempts, 'attempt')}."
    message = ToolMessage(
        markdown.paragraphs(verdict, markdown.code(f"$ {result.command}\n{result.output}", "console")),
        name="tester",
        tool_call_id=f"attempt-{attempts}",
        status="success" if result.passed else "error",
    )
    return {"test_result": result, "attempts": attempts, "status": status, "messages": [message]}


def status_after(result: TestResult, attempts_left: int) -> Status:
    if result.passed:
        return "passed"
    return "working" if result.found_tests and attempts_left > 0 else "gave_up"


def _result_if_allowed(state: ForgeState) -> TestResult | None:
    run = partial(
        run_tests,
        state["repo_path"],
        state["test_timeout"],
        edits=state["edits"],
        command=state["test_command"],
        allow_network=state.get("allow_network", False),
        allow_read=state.get("allow_read", ()),
    )
    # Told by the edits and not by the thread's model, for which another may have stood in.
    if all(map(sample.is_scripted, state["edits"])):
        return run(confined=False)
    # A no holds even if the tests could be confined by now.
    is_answered = has_answer()
    if is_answered and not approved(state, QUESTION):
        return None
    try:
        return run()
    except ConfinementError as error:
        question = f"{error} {QUESTION}"
    return run(confined=False) if is_answered or approved(state, question) else None
