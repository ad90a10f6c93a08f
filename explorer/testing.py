"""What the tests that `capture` writes import. docs/keep.md is its manual."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values

from explorer.analysis.diff import diff_runs
from explorer.display.capturing import differences_text
from explorer.errors import Refusal
from explorer.runner.capturing.cleaning import with_paths
from explorer.runner.capturing.encrypted import decrypted_document
from explorer.runner.capturing.files import VERSION
from explorer.runner.project import Project, read_project
from explorer.runner.rehearsal import value_of
from explorer.runner.secrets import secrets_in, shell_variables, without
from explorer.runner.trying.request import Try
from explorer.runner.trying.results import differences_between
from explorer.values.secrets import looks_secret
from explorer.worker import protocol
from explorer.worker.capturing.gathering import tool_errors
from explorer.worker.capturing.running import add_replies, guarded, load_step, run_loaded
from explorer.worker.conventions import GOTO, SENDS
from explorer.worker.errors import Refused
from explorer.worker.rehearsing.report import blob
from explorer.worker.trying.attempts import output_of
from explorer.worker.trying.record import routes
from explorer.worker.trying.replies import reply_outline
from explorer.worker.trying.runs import TaskRun
from explorer.worker.trying.step import StepResult

__all__ = ["CannotRun", "CapturedStep", "Result"]

__tracebackhide__ = True  # pytest then shows the test and the application's code
_PLACEHOLDER = "placeholder-of-a-captured-step-1"  # 32 characters, as an AES key must have
_PLUMBING = {"explorer", "langgraph", "langchain", "langchain_core", "deepagents", *sys.stdlib_module_names}
_LOADING = (
    "If the application wants an environment variable as it is imported, set any value in the test or in CI: "
    "no model is called. If it connects to a database, give the test a graph or a factory that does not."
)


class CannotRun(AssertionError):
    """The step cannot be loaded, or would need a live call."""


class Result:
    """What today's code did. Several tasks count as one: a key that more than one wrote has a list of their values."""

    def __init__(
        self, runs: list[TaskRun], tasks: list[dict[str, Any]], asked: dict[str, list[Any]], secrets: list[str]
    ) -> None:
        self._runs = {run.recorded.id: run for run in runs if run.recorded}
        self._tasks, self._asked, self._secrets = tasks, asked, secrets
        rows = [row for run in runs if run.status == "finished" for row in run.rows]
        self.output = {key: value for key, value in output_of(rows).items() if key not in (GOTO, SENDS)}
        self.route = sorted(node for run in runs for node in routes(run.rows))
        self.questions = [question for run in runs for question in run.questions]
        self.tool_errors = [error for run in runs for error in tool_errors(run.rows)]
        self.prompts = [call.messages for run in runs for call in run.model_calls]

    def __repr__(self) -> str:
        return f"<result of {', '.join(run.label for run in self._runs.values())}>"

    def _comparable(self, value: Any) -> Any:
        return without(self._secrets, value_of(blob(value)))

    def _with_outcome(self, outcome: str) -> list[tuple[str, TaskRun]]:
        if not (tasks := [task for task in self._tasks if task["outcome"] == outcome]):
            raise AssertionError(f"No task of this step had {outcome}, so there is nothing to compare with.")
        return [(task["id"], self._runs[task["id"]]) for task in tasks]

    def assert_same_output(self, *, ignore: Sequence[str] = ()) -> None:
        """Each task that had finished writes the same again, but for the state's keys in `ignore`."""
        # Where all had finished, the test names the route itself.
        left_out = (*ignore, GOTO) if all(task["outcome"] == "finished" for task in self._tasks) else ignore
        for _, run in self._with_outcome("finished"):
            if run.status != "finished":
                raise AssertionError(f"{run.label} had finished, and now asks: {self._comparable(run.questions)}")
            assert run.recorded
            sides = [output_of(rows) for rows in (run.recorded.rows, run.rows)]
            # A Send may repeat an ignored key, and one that is new or gone shows in the route.
            skipped = (*left_out, SENDS) if ignore or sides[0][GOTO] != sides[1][GOTO] else left_out
            before, after = (self._comparable({k: v for k, v in side.items() if k not in skipped}) for side in sides)
            if found := differences_between(before, after):
                raise AssertionError(differences_text(f"The output of {run.label} has changed", found))

    def assert_same_questions(self) -> None:
        """Each task whose question was waiting asks it again."""
        for task_id, run in self._with_outcome("asked"):
            before, after = (self._comparable({"questions": side}) for side in (self._asked[task_id], run.questions))
            if found := list(diff_runs(before, after)):
                raise AssertionError(differences_text(f"The question of {run.label} has changed", found))


class CapturedStep:
    def __init__(self, data: str | os.PathLike[str]) -> None:
        self._path = Path(data).resolve()

    def run(
        self,
        graph: str,
        *,
        config: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | Literal["none"] | None = None,
        tools: protocol.ToolMode = "live",
        replies: Sequence[Any] = (),
        store: Any = None,
        network: bool = False,
    ) -> Result:
        """Runs the step once, in memory, and raises what it raises."""
        document = self._read()
        root = self._root(document)
        document, given, context = with_paths([document, dict(config or {}), context], root)
        with contextlib.chdir(root), guarded():
            try:
                Try("", tools=tools)  # refuses any other word
                project = read_project(graph)
            except Refusal as refusal:
                raise CannotRun(refusal.cause) from None
            spec = project.graphs.get(project.name_of(graph) or "", graph)
            with _environment(project, document["variables"]):
                try:
                    step = load_step(document, _target(document, project, given, context), spec, tools, store)
                    if replies:
                        add_replies(step, replies)
                except Refused as refusal:
                    hint = f"\n{_LOADING}" if str(refusal).startswith("it cannot be loaded") else ""
                    raise CannotRun(f"The step cannot run on {graph}: {refusal}{hint}") from refusal.__cause__
                result, refused = run_loaded(step, given, network=network)
                secrets = secrets_in("", [shell_variables(), given, context])
        _check(result, refused, document["tasks"])
        return Result(result.runs, document["tasks"], step.questions, secrets)

    def _root(self, document: dict[str, Any]) -> Path:
        return Path.cwd() if document["project"] is None else (self._path.parent / document["project"]).resolve()

    def _read(self) -> Any:
        try:
            document = json.loads(self._path.read_text("utf-8-sig"))
            if isinstance(document, dict) and "aes" in document:
                with contextlib.chdir(self._root(document)):
                    document = decrypted_document(document)
        except Refusal as refusal:
            raise CannotRun(f"{self._path.name} is encrypted, and {refusal.cause}.") from None
        except (OSError, ValueError) as error:
            raise CannotRun(f"The step's data file {self._path.name} cannot be read: {error}") from None
        version = document.get("version") if isinstance(document, dict) else None
        if not isinstance(version, int) or "checkpoints" not in document:
            raise CannotRun(f"{self._path.name} is not the data file of a captured step.")
        if version > VERSION:
            raise CannotRun(f"{self._path.name} has version {version}, which needs a newer forge-explorer.")
        return document


@contextlib.contextmanager
def _environment(project: Project, secret_names: list[str]) -> Iterator[None]:
    """The project's variables, and a placeholder for each secret that is not there, as in CI."""
    loaded_later = dotenv_values(project.root / ".env")  # a placeholder would keep `load_dotenv` from setting these
    lacking = [name for name in secret_names if not os.environ.get(name) and not loaded_later.get(name)]
    added = {**dict.fromkeys(lacking, _PLACEHOLDER), **project.variables}
    before = {name: os.environ.get(name) for name in added}
    os.environ.update(added)
    try:
        yield
    finally:  # what the application itself has set stays, as after any import
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


def _target(document: dict[str, Any], project: Project, given: dict[str, Any], context: Any) -> protocol.Target:
    stored = document["config"]
    scalars = {key: value for key, value in {**stored, **given}.items() if isinstance(value, str | int | float)}
    metadata = {key: value for key, value in scalars.items() if not looks_secret(key, value)}
    config = protocol.Config(stored, given, dict.fromkeys(stored, "thread"), metadata)
    return protocol.Target("", "", document["thread_id"], "", "", None, project.for_worker(), config, context, {}, {})


def _check(result: StepResult, refused: list[str], tasks: list[dict[str, Any]]) -> None:
    if refused:
        raise CannotRun(
            f"The step would connect to {refused[0]}, and a captured step makes no live call. "
            'Mock that call, or pass tools="recorded" if a tool makes it, or network=True.'
        )
    for run in result.runs:
        if run.reason and run.status != "finished":
            raise CannotRun(f"{run.label} was stopped. {run.reason} {_own_reply(run, tasks)}".strip())
    for error in filter(None, [*(run.error for run in result.runs), result.error]):
        raise _without_plumbing(error)
    ran = {run.recorded.id for run in result.runs if run.recorded and run.status in ("finished", "asks")}
    if lost := [task["label"] for task in tasks if task["id"] not in ran]:
        raise CannotRun(f"Today's graph does not run {lost[0]} from this state. Has it been renamed or removed?")


def _own_reply(run: TaskRun, tasks: list[dict[str, Any]]) -> str:
    if not run.lacks_reply:
        return ""
    call = next((call for call in run.model_calls if call.source == "none"), None)
    had_failed = any(run.recorded and task["id"] == run.recorded.id and task["outcome"] == "failed" for task in tasks)
    why = "A step that fails stores no reply, so give one" if had_failed else "If the call is meant, give its reply"
    return f"{why}: STEP.run(…, replies=[{reply_outline(call)}])."


def _without_plumbing(error: BaseException) -> BaseException:
    """Its traceback begins in the application's code, if it passes through that."""
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).partition(".")[0] in _PLUMBING:
        frames = frames.tb_next
    return error.with_traceback(frames or error.__traceback__)
