import pytest

from explorer.tui.app import Explorer
from tests.support.screen import See, drive, explorer_on

pytestmark = pytest.mark.usefixtures("recorded")


@pytest.fixture
def install_xclip(tmp_path, monkeypatch):
    """A desktop on which only the test's own programs exist."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", "none")

    def install(script):
        (tmp_path / "xclip").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "xclip").chmod(0o755)

    return install


def copying(monkeypatch, *script):
    def with_a_terminal(_):
        monkeypatch.setattr(Explorer, "is_headless", False)

    return drive(explorer_on("demo.db"), with_a_terminal, "y", *script)


def test_copied_is_said_when_a_program_took_the_text(install_xclip, monkeypatch, tmp_path):
    install_xclip("/bin/cat > pasted")
    copying(monkeypatch, See("Copied forge-issue-47 to the clipboard."))
    assert (tmp_path / "pasted").read_text() == "forge-issue-47"


@pytest.mark.parametrize("script", [None, "exit 1"])
def test_copied_is_not_said_otherwise(install_xclip, monkeypatch, script):
    if script:
        install_xclip(script)
    assert "Copied" not in copying(monkeypatch, See("Sent forge-issue-47 to the terminal"))
