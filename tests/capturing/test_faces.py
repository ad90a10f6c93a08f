"""`capture` as a command and on the screen."""

import asyncio

import pytest

from tests.support.screen import See, Type, explorer_on, play


@pytest.fixture
def arguments(project):
    return "capture", project.record("shop", "gin").database.location, "t", "--graph", project.graph


def files(project):
    return {path for path in project.folder.rglob("*") if "__pycache__" not in path.parts}


def test_the_command_says_what_it_wrote(cli, arguments, project):
    said = cli(*arguments, "--to", "tests/new/test_gin.py").stdout
    assert "tools failed, so the test fails until the code is fixed." in said
    document = cli.json(*arguments, "--to", "test_again.py")
    assert (document["data"], document["tasks"]) == ("test_again.json", [{"name": "tools", "outcome": "failed"}])
    assert project.effects() == []


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--to", "test_mine.py"], "test_mine.json exists already"),
        (["--to", "new/gin.py"], "pytest would not find"),
        (["--to", "shop.py/test_gin.py"], "cannot be written"),
        (["--to", f"new/deep/test_{'x' * 300}.py"], "cannot be written"),
        (["--to", "new/test_gin.py", "--task", "nobody"], "No task 'nobody'"),
        (["--to", "new/test_gin.py", "--graph", "shop.py:asking"], "does not fit|no longer|not in"),
    ],
)
def test_a_refusal_leaves_nothing_behind(cli, arguments, project, more, cause):
    (project.folder / "test_mine.json").write_text("mine")
    before, said = files(project), cli.refusal(*arguments, *more)
    assert any(each in said for each in cause.split("|")), said
    assert (files(project), (project.folder / "test_mine.json").read_text()) == (before, "mine")


@pytest.mark.parametrize(
    "way",
    [
        ["ctrl+p", Type("capture a test"), See("Keep this step as a pytest test"), "enter"],
        ["T", See("esc cancel"), See("Model"), "enter", See("c capture"), "c"],
    ],
    ids=["palette", "result"],
)
def test_on_the_screen(arguments, project, way):
    async def use():
        app = explorer_on(project.database.location, thread="t", graph=project.graph)
        async with app.run_test(size=(120, 36)) as pilot:
            await play(pilot, [*way, See("tests/test_tools.py"), "enter", See("The step is now a test"), "escape"])

    asyncio.run(use())
    assert "KeyError('gin')" in (project.folder / "tests/test_tools.py").read_text()
