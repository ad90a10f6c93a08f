import os
import pty
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from forge import sample
from forge.cli import main
from forge.cli.output import say
from forge.demo.threads import DONE, GAVE_UP
from tests.forge.support import contents, git_apply

ISSUE = sample.issues()[DONE].text
ON_TALLY = ("--repo", sample.NAME, "--model", "scripted")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def forge(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


def test_run_prints_only_a_patch_and_leaves_the_repository_alone(tmp_path):
    repo = shutil.copytree(sample.ROOT, tmp_path / "tally")
    before = contents(repo)
    result = forge("run", ISSUE, "--repo", "tally", "--model", "scripted", "--test-command", "python3 -m unittest")
    assert (result.exit_code, contents(repo)) == (0, before)
    assert "forge-issue-1" in result.stderr and "The tests passed." in result.stderr
    git_apply(result.stdout_bytes, repo)
    assert '.replace(",", "")' in (repo / "tally/money.py").read_text()


def test_a_run_that_gives_up_prints_its_patch_only_on_request():
    result = forge("run", sample.issues()[GAVE_UP].text, *ON_TALLY, "--attempts", "1")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "forge patch forge-issue-1" in result.stderr
    assert forge("patch", "forge-issue-1").stdout.startswith("diff --git a/tally/ledger.py")


@pytest.mark.parametrize(("answer", "exit_code"), [("--approve", 0), ("--reject", 1)])
def test_approval_without_a_terminal(answer, exit_code):
    waiting = forge("run", "--issue-file", "-", *ON_TALLY, "--approve", stdin=ISSUE.encode("utf-8-sig"))
    assert (waiting.exit_code, waiting.stdout) == (3, "")
    assert "+++ b/tally/money.py" in waiting.stderr
    assert forge("resume", "forge-issue-1").exit_code == 3
    answered = forge("resume", "forge-issue-1", answer)
    assert (answered.exit_code, bool(answered.stdout)) == (exit_code, exit_code == 0)
    assert "not waiting" in forge("resume", "forge-issue-1", answer).stderr


def test_approval_at_a_terminal():
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    command = [sys.executable, "-c", "from forge.cli import main; main()", "run", ISSUE, *ON_TALLY, "--approve"]
    run = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert run.returncode == 0 and run.stdout.startswith("diff --git") and "[y/N]" in run.stderr


def test_a_failed_run_says_how_to_go_on():
    result = forge("run", "Something else", *ON_TALLY, "--db", "my threads.db")
    assert result.exit_code == 1
    assert "knows only Tally's issues" in result.stderr
    assert "forge resume forge-issue-1 --db 'my threads.db'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", *ON_TALLY], "either as text or with --issue-file"),
        (["run", " ", *ON_TALLY], "no text"),
        (["run", "notes.txt", *ON_TALLY], "use --issue-file"),
        (["run", "--issue-file", "notes.txt", *ON_TALLY], "not UTF-8"),
        (["run", "Fix it", "--model", "scripted", "--repo", "nowhere"], "not a folder"),
        (["run", "Fix it", *ON_TALLY, "--db", "notes.txt"], "not a database"),
        (["resume", "forge-issue-9"], "does not exist"),
        (["resume", "forge-issue-9", "--db", "empty.db"], "no thread forge-issue-9"),
    ],
)
def test_bad_input_is_refused(tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("Fix the café", encoding="utf-16")
    (tmp_path / "empty.db").touch()
    result = forge(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_control_characters_from_a_model_are_shown(capsys):
    say("+ok\r\n+evil()\x1b[2K\r+fine")
    assert capsys.readouterr().err == "+ok\n+evil()\\x1b[2K\\r+fine\n"
