"""A release of LangGraph that lacks or has changed a private name is refused, and only `compat` knows such names."""

import ast
import re
import shutil
from contextlib import closing
from pathlib import Path

import langgraph
import pytest

from explorer import worker
from explorer.errors import Unsupported
from explorer.runner.actions import Resume
from explorer.runner.process import Workers
from tests.actions import graphs


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Puts a copy of LangGraph before the real one for new workers, with some text replaced throughout."""

    def install(old, new):
        shutil.copytree(langgraph.__path__[0], tmp_path / "next/langgraph")
        changed = [path for path in (tmp_path / "next").rglob("*.py") if old in path.read_text()]
        assert changed
        for path in changed:
            path.write_text(path.read_text().replace(old, new))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "next"))

    return install


def resume(app):
    with closing(Workers()) as workers, app.session(Resume("t"), workers) as session:
        session.rehearse()
        return list(session.run())[-1]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("_should_stop_others", "_must_stop", "langgraph.pregel._runner._should_stop_others"),
        ("_put_checkpoint_fut", "_stored", "_put_checkpoint_fut in langgraph.pregel.Pregel.stream"),
        ("_migrate_checkpoint", "_migrate", "Pregel._migrate_checkpoint"),
        ("_serde_allowlist", "_allowed", "_serde_allowlist"),
        ("interrupt_counter", "questions_asked", "interrupt_counter"),
        ("_DeltaSnapshot", "_Whole", "_DeltaSnapshot"),
        ('"__pregel_resuming"', '"__pregel_goes_on"', "CONFIG_KEY_RESUMING"),
        ('"node_error_handler"', '"on_error"', "node_error_handler"),
        ("def task_path_str(tup", "def task_path_str(style, tup", "task_path_str"),
        ("xxh3_128_hexdigest(\n", "xxh3_128_hexdigest(\nb'2' +", "_xxhash_str"),
    ],
)
def test_a_changed_name_is_refused_before_anything_is_written(local_app, next_release, old, new, named):
    rows = local_app.start(graphs.line, fail=True).rows()
    next_release(old, new)
    with pytest.raises(Unsupported, match=f"lacks or has changed .*{re.escape(named)}"):
        resume(local_app)
    assert local_app.rows() == rows


def test_a_change_that_the_worker_does_not_rely_on_is_no_obstacle(local_app, next_release):
    local_app.start(graphs.line, fail=True)
    next_release("_panic_or_proceed", "_raise_or_go_on")
    assert resume(local_app).status == "done"


STANDARD = {"_replace", "_asdict", "_make", "_fields", "_getframe", "_name", "_exit"}
"""Of named tuples, `os`, `sys` and `typing`."""


def private_uses(source):
    def is_private(name):
        return bool(re.match(r"_[A-Za-z]", name)) and name not in STANDARD

    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module=str(module), level=0, names=names):
                parts = [*module.split("."), *(each.name for each in names)]
                yield from (part for part in parts if is_private(part) or part == "mock")
            case ast.Import(names=names):
                yield from (part for each in names for part in each.name.split(".") if is_private(part))
            case ast.Attribute(value=owner, attr=name) if is_private(name) and ast.unparse(owner) != "self":
                yield name
            case ast.Call(func=ast.Name("getattr" | "hasattr"), args=[_, ast.Constant(name), *_]) if is_private(name):
                yield name
            case ast.Name("setattr"):
                yield "setattr"
            case ast.Constant(str(name)) | ast.keyword(arg=str(name)) if name.startswith("__pregel_"):
                yield name


def test_only_compat_has_private_names_and_patches():
    folder = Path(worker.__file__).parent
    found = {str(path.relative_to(folder)): set(private_uses(path.read_text())) for path in folder.rglob("*.py")}
    assert {"_migrate_checkpoint", "_serde_allowlist", "__pregel_runtime", "mock", "setattr"} <= found.pop("compat.py")
    del found["conventions.py"]  # stored names, whose values `compat` checks
    assert {name: uses for name, uses in found.items() if uses} == {}
