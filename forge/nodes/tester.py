"""Runs the tests with this branch's edits."""

from langchain_core.messages import ToolMessage

from forge import markdown
from forge.sandbox import run_tests
from forge.state import ForgeState, Status, TestResult


def tester(state: ForgeState) -> ForgeState:
    result = run_tests(state["repo_path"], state["test_timeout"], edits=state["edits"], command=state["test_command"])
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
