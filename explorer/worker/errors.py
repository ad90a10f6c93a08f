"""The worker's refusals, and how it describes the errors of the user's code."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .protocol import Drift, RefusalType
from .remedies import Advice, Remedy


class Refused(Exception):
    """The action cannot be done safely. `cause` is for the user, and names no option and no key."""

    def __init__(
        self, cause: str, remedy: Remedy | None = None, subject: str = "", *, kind: RefusalType = "Rejected"
    ) -> None:
        super().__init__(cause)
        self.advice, self.kind = Advice(cause, remedy, subject), kind
        self.drifts: tuple[Drift, ...] = ()


class NoSingleGraph(Refused):
    def __init__(self, fitting: list[str], failures: dict[str, str], hints: tuple[Advice, ...] = ()) -> None:
        super().__init__("No single graph fits the thread.", kind="SetupProblem")
        self.fitting, self.failures, self.hints = fitting, failures, hints


def describe(error: BaseException) -> str:
    """An exception in one line."""
    if isinstance(error, Refused):
        return str(error)
    if _is_pydantics(error):  # its own text repeats the whole input
        problems = error.errors()  # type: ignore[attr-defined]
        found = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ") for problem in problems)
        return "; ".join(list(found)[:5])
    try:
        text = str(error)
    except Exception:  # a faulty `__str__` must not take the error's place
        text = repr(error.args)
    return " ".join(f"{type(error).__name__}: {text}".split())


def _is_pydantics(error: BaseException) -> bool:
    kind = type(error)
    return kind.__name__ == "ValidationError" and kind.__module__.partition(".")[0] in ("pydantic", "pydantic_core")


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is neither LangGraph's nor ours."""
    frames = error.__traceback__
    while frames and frames.tb_next and is_plumbing(frames.tb_frame.f_globals.get("__name__", "")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def place_of(error: BaseException) -> str:
    """Where in the user's code the error arose, as words to append."""
    frames = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_plumbing(frame.f_globals.get("__name__", "")) and not _is_pythons(frame.f_code.co_filename)
    ]
    return frames[-1] if frames else ""


def _is_pythons(file: str) -> bool:
    return file.startswith(("<frozen", sysconfig.get_path("stdlib"))) and "site-packages" not in file


def is_plumbing(module: str) -> bool:
    return module.startswith(
        (str(__package__), "langgraph.", "langchain_core.", "pydantic.", "asyncio", "concurrent.", "contextlib")
    ) or module.partition(".")[0] in ("importlib", "_frozen_importlib", "_frozen_importlib_external")


@contextmanager
def refusing(what: str, remedy: Remedy | None = None, *, kind: RefusalType = "Rejected") -> Iterator[None]:
    """Turns whatever the user's reducers, routers and schemas raise into a refusal."""
    try:
        yield
    except Refused:
        raise
    except Exception as error:
        cause = f"{what}: {describe(error)}{place_of(error)}"
        raise Refused(sentence(cause) if remedy else cause, remedy, kind=kind) from error


def sentence(text: object) -> str:
    """The text with one full stop at its end, so that a remedy can follow it."""
    return f"{str(text).removesuffix('.')}."
