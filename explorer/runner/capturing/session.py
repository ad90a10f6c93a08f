"""One capture: a try's rehearsal, and then the files in place of the run."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explorer.errors import BadInput, Cancelled, Rejected, Unsupported
from explorer.history.secrets import ThreadSecrets
from explorer.runner.capturing.cleaning import without_paths, without_secrets
from explorer.runner.capturing.encrypted import NOTE, encrypted_document
from explorer.runner.capturing.files import VERSION, json_text, paths_for, write_new
from explorer.runner.capturing.source import source_of
from explorer.runner.project import Project, read_project
from explorer.runner.secrets import secrets_in, shell_variables
from explorer.runner.session import CANCELLED, refusal_of
from explorer.runner.trying.session import TrySession
from explorer.storage import open_store
from explorer.values.secrets import looks_secret
from explorer.worker import protocol
from explorer.worker.conventions import MASK


@dataclass(frozen=True)
class Captured:
    test: Path
    data: Path
    thread_id: str
    ns: str
    checkpoint_id: str
    tasks: tuple[tuple[str, str], ...]
    """Each one's name, and what became of it: "finished", "failed", "tool error", "asked" or "unfinished"."""
    tools: str
    python: str
    missing: tuple[str, ...]
    """The packages that the test needs, and that the application's environment lacks."""
    notes: tuple[str, ...]


class CaptureSession(TrySession):
    _asked: protocol.Target
    _report: protocol.RehearsalReport

    def _ask_fitting_graph(self, project: Project, target: protocol.Target, request: Any) -> protocol.Message:
        reply = super()._ask_fitting_graph(project, target, request)
        assert isinstance(reply, protocol.RehearsalReport)
        self._asked, self._report = target, reply
        return reply

    def write(self, to: str | os.PathLike[str]) -> Captured:
        """Keeps the step that was last rehearsed."""
        test, data = paths_for(to)
        gathered, project = self._gather(), read_project(self.settings.graph, self.location)
        graph, root = _portable(self._report.graph, project.root), project.root
        variables = {name: text for name, text in gathered.environment.items() if not _is_path(text)}
        with closing(open_store(self.location)) as store:
            stored = ThreadSecrets(store, self.request.thread_id).read_all()
        secrets = [*self._secrets, *stored, *secrets_in("", [variables])]
        folder = test.resolve().parent
        context = self.settings.context
        if context is None and self._asked.is_context_recorded and self._report.settings.context is not None:
            context = {}  # the recorded values are in the config, and the test has no server to say that they are all
        whole = {
            "version": VERSION,
            "thread_id": self.request.thread_id,
            "checkpoint_id": self._asked.checkpoint_id,
            "langgraph": self._report.langgraph,
            "project": os.path.relpath(root, folder) if folder.is_relative_to(root) else None,
            "variables": _needed_variables(variables, gathered.variables_read, project),
            "config": _masked(self._restored_config()),
            **gathered.document,
            "options": {"config": _masked(self.settings.config), "context": context},
        }
        document = without_paths(without_secrets(whole, secrets), root, self.location)
        options = {key: value for key, value in document.pop("options").items() if value or key == "context"}
        options = {key: value for key, value in options.items() if value is not None} | {"tools": self.request.tools}
        text = json_text(document) + "\n"
        source = source_of(test.stem, graph, document["tasks"], options)
        notes = list(gathered.notes)
        if MASK in text + source:
            notes.append(f"Secrets were left out, and {MASK} stands in their place.")
        if (sample := self._asked.ciphertext) and sample.is_own:
            text = json_text(encrypted_document(document, sample, self.location)) + "\n"
            unquoted = [{key: task[key] for key in task if key != "error"} for task in document["tasks"]]
            source = source_of(test.stem, graph, unquoted, options)
            notes.append(NOTE)
        if self._cancelled:
            raise Cancelled(CANCELLED)
        write_new({data: text, test: source})
        tasks = tuple((task["label"], task["outcome"]) for task in document["tasks"])
        missing = tuple(gathered.missing)
        return Captured(test, data, *self._place, tasks, self.request.tools, self._report.python, missing, tuple(notes))

    def _gather(self) -> protocol.CaptureReport:
        if self._worker is None or not self._is_staged:
            raise BadInput("A capture must be rehearsed before it is written.")
        self._busy = True
        self._worker.send(protocol.CaptureTry())
        while isinstance(reply := self._worker.receive(self._mask), protocol.Printed):
            pass
        self._busy = False
        match reply:
            case protocol.CaptureReport():
                return reply
            case protocol.RefusalReport():
                raise refusal_of(reply)
            case protocol.CrashReport():
                raise Unsupported(f"The step cannot be captured: {reply.error}")
        raise Cancelled(CANCELLED) if self._cancelled else Rejected("The process that held the step has ended.")

    def _restored_config(self) -> dict[str, Any]:
        """What came from the thread. A value that the code sets stays the code's, so that the test sees it change."""
        restored = {key for key, _, source in self._report.settings.config if source == "thread"}
        return {key: value for key, value in self._asked.config.stored.items() if key in restored}


def _masked(config: Any) -> dict[str, Any]:
    """A secret's key stays, since a node may look it up."""
    return {
        key: MASK if isinstance(value, str | int | float) and looks_secret(key, value) else value
        for key, value in config.items()
    }


def _is_path(text: str) -> bool:
    return text.startswith("/") and os.path.exists(text)  # noqa: PTH110


def _needed_variables(variables: dict[str, str], read: list[str], project: Project) -> list[str]:
    """The names of the secrets that the application may want as it is imported."""
    shell = shell_variables()
    return sorted(
        name
        for name, text in variables.items()
        if looks_secret(name, text)
        and (name in read or name in project.variables or name not in shell or name.endswith(("_API_KEY", "_AES_KEY")))
    )


def _portable(graph: str, root: Path) -> str:
    source, _, attribute = graph.rpartition(":")
    if not Path(source).is_absolute():
        return graph
    if not (path := Path(source).resolve()).is_relative_to(root):
        raise BadInput(f"A test could not find {source}, which is outside the project. Capture from a folder above it.")
    return f"{path.relative_to(root)}:{attribute}"
