"""The real bubblewrap, on a home folder and listeners that the tests make."""

import shlex
import shutil
import socket
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from forge.sandbox import run_tests, seatbelt
from forge.sandbox.access import Access
from tests.forge.support import bound_socket, contents, edit

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Holds the repository too."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "secret").write_text("hunter2")
    return tmp_path


@pytest.fixture
def repo(home, make_repo):
    return make_repo({"a.txt": "old\n"})


def run(repo, command, **options):
    return run_tests(repo, edits=[edit("a.txt", "old", "new")], command=command, **options)


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_only_the_copy_can_be_written(repo, home):
    before = contents(home)
    for target in (repo / "a.txt", repo / "b.txt", home / "secret"):
        assert "Read-only file system" in run(repo, f"echo x > {target}").output
    assert run(repo, 'echo x > a.txt && echo x > "$HOME/b" && echo x > "$TMPDIR/c"').passed
    assert contents(home) == before


def test_tmp_is_private(repo):
    with tempfile.NamedTemporaryFile(dir="/tmp") as outside:
        assert run(repo, f"test ! -e {outside.name} && echo x > {outside.name}").passed
        assert outside.read() == b""


def test_the_tests_have_no_capabilities(repo):
    assert run(repo, "grep CapEff /proc/self/status").output.split() == ["CapEff:", "0" * 16]


def test_the_home_folder_is_hidden_unless_asked_for(repo, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}:{home.parent}", prepend=":")
    (repo / "link").symlink_to(home / "secret")
    command = f"cat {repo}/a.txt {home}/secret link"
    assert run(repo, command).output.count("No such file") == 2
    assert run(repo, command, allow_read=["~/secret"]).output == "old\nhunter2hunter2"
    assert run(repo, command, allow_read=[home]).output == "old\nhunter2hunter2"
    assert not run(repo, f"echo x > {home}/secret", allow_read=[home]).passed


def test_a_home_folder_inside_a_readable_one_stays_hidden(repo, monkeypatch):
    (repo / "home").mkdir()
    (repo / "home/.env").write_text("hunter2")
    monkeypatch.setenv("HOME", str(repo / "home"))
    result = run(repo, f"cat {repo}/a.txt {repo}/home/.env", allow_read=[repo])
    assert result.output.startswith("old\n") and "No such file" in result.output


def test_the_network_is_off_unless_asked_for(repo):
    with bound_socket() as listener:
        listener.listen()
        connect = python(f"import socket; socket.create_connection({listener.getsockname()})")
        assert "ConnectionRefusedError" in run(repo, connect).output
        assert run(repo, connect, allow_network=True).passed


def test_tests_can_talk_to_a_server_of_their_own(repo):
    code = "import socket as s; server = s.create_server(('127.0.0.1', 0)); s.create_connection(server.getsockname())"
    assert run(repo, python(code)).passed


def test_a_socket_file_outside_is_out_of_reach(repo):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        connect = python(f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')")
        assert "FileNotFoundError" in run(repo, connect).output
        assert run(repo, connect, confined=False).passed


def test_a_python_in_the_home_folder_works_through_a_shim_and_links(repo, home, monkeypatch):
    venv.create(home / "pythons/3.x.1", symlinks=True)
    (home / "pythons/3.x").symlink_to(home / "pythons/3.x.1")
    (next(home.glob("pythons/3.x.1/lib/*/site-packages")) / "installed.py").write_text("print('found')")
    script(home / "shims/python3", f'exec {home}/pythons/3.x/bin/python3 "$@"')
    monkeypatch.setenv("PATH", str(home / "shims"), prepend=":")
    assert run(repo, python("import installed, sqlite3, ssl")).output == "found\n"


def test_a_python_in_dot_local_does_not_open_the_data_beside_it(repo, home, monkeypatch):
    venv.create(home / ".local", symlinks=True)
    (home / ".local/share").mkdir()
    shutil.copy(home / "secret", home / ".local/share")
    monkeypatch.setenv("PATH", str(home / ".local/bin"), prepend=":")
    assert "FileNotFoundError" in run(repo, python(f"open('{home}/.local/share/secret')")).output


def test_a_folders_name_never_becomes_part_of_the_macos_profile():
    odd = Path(sys.prefix).resolve() / 'a")) (allow default'
    _, profile, *parameters = seatbelt.arguments(Access(Path("/scratch"), frozenset({Path("/me")}), (odd,), False))
    assert parameters[1::2] == ["P0=/me", f"P1={odd}", "P2=/scratch"]
    assert "allow default" not in profile and "network" not in profile
