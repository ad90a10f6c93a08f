"""The install commands that messages give."""

import json
import shlex
import sys

import pytest

from explorer.installing import own_requirement
from explorer.worker.installing import install_command


def test_an_environment_of_uv_has_no_pip(tmp_path):
    python = str(tmp_path / "my env" / "bin" / "python")
    assert shlex.split(install_command(python, "a[b]")) == [python, "-m", "pip", "install", "a[b]"]
    (tmp_path / "my env").mkdir()
    (tmp_path / "my env" / "pyvenv.cfg").write_text("home = /usr/bin\nuv = 0.9.0\n")
    assert shlex.split(install_command(python, "a[b]")) == ["uv", "pip", "install", "--python", python, "a[b]"]


@pytest.mark.parametrize(
    ("origin", "wanted"),
    [
        (None, ["forge-explorer[mcp]"]),
        ({"url": "file:///x.whl", "archive_info": {}}, ["forge-explorer[mcp] @ file:///x.whl"]),
        ({"url": "file:///x", "dir_info": {"editable": True}}, ["-e", "file:///x[mcp]"]),
        (
            {"url": "https://example.org/x", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ["forge-explorer[mcp] @ git+https://example.org/x@abc"],
        ),
    ],
)
def test_the_explorer_is_installed_from_where_it_came(tmp_path, monkeypatch, origin, wanted):
    (record := tmp_path / "forge_explorer-1.dist-info").mkdir()
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    with monkeypatch.context() as patch:
        own_requirement()  # imports what it needs while the path is whole
        patch.setattr(sys, "path", [str(tmp_path)])
        assert own_requirement("mcp") == wanted
