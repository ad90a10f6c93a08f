import subprocess

import pytest

from forge.errors import EditError
from forge.repo.patch import make_patch
from forge.repo.relevance import MAX_LISTED, relevant_files
from forge.repo.repository import MAX_FILE_BYTES, Repository
from tests.forge.support import edit, git_apply


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "after"),
    [
        ("lf.py", b"a\nb\n", "a\n", "c\n", b"c\nb\n"),
        ("crlf.py", b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        ("mixed.py", b"a\r\nb\nc\n", "c", "d", b"a\r\nb\nd\n"),
        ("open.py", b"a\nb", "b", "c", b"a\nc"),
        ("open.py", b"a\nb", "b\n", "c\n", b"a\nc"),
        ("open.py", b"a", "", "b\n", b"a\nb\n"),
        ("bom.py", b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        ("feed.py", b"a\x0cb\nc\n", "c", r"\1", b"a\x0cb\n\\1\n"),
        ("emptied.py", b"a\n", "a\n", "", b""),
        ("my döcs/ä b.md", b"a\n", "a", "é", "é\n".encode()),
        ("new/file.py", None, "", "a\n", b"a\n"),
        ("new/__init__.py", None, "", "", b""),
    ],
)
def test_git_applies_the_patch(make_repo, path, before, old, new, after):
    root = make_repo({"z.txt": "z\n"} | ({} if before is None else {path: before}), git=True)
    git_apply(make_patch(Repository(root), [edit(path, old, new), edit("z.txt", "z", "y")]).encode(), root)
    assert ((root / path).read_bytes(), (root / "z.txt").read_text()) == (after, "y\n")


@pytest.mark.parametrize("folder", [".", "package"])
def test_a_patch_for_a_subfolder_applies_from_there_and_from_the_top(make_repo, folder):
    root = make_repo({"package/a.py": "a\n"}, git=True)
    git_apply(make_patch(Repository(root / "package"), [edit("a.py", "a", "b")]).encode(), root / folder)
    assert (root / "package/a.py").read_text() == "b\n"


@pytest.mark.parametrize(
    ("path", "old", "problem"),
    [
        ("../outside/secret", "", "outside the repository"),
        ("{outside}/secret", "", "outside the repository"),
        ("folder-link/new.py", "", "outside the repository"),
        ("file-link", "", "outside the repository"),
        ("dangling-link", "", "outside the repository"),
        (".git/hooks/pre-commit", "", "belongs to git"),
        (".env", "", "ignored"),
        ("", "", "folder"),
        ("twice.py/below.py", "", "below a file"),
        ("a\nb", "", "not a usable file name"),
        ("image.png", "", "binary"),
        ("latin.py", "", "UTF-8"),
        ("huge.py", "", "too large"),
        ("twice.py", "x", "occurs 2 times"),
        ("twice.py", "y", "occurs 0 times"),
    ],
)
def test_an_edit_is_refused(make_repo, tmp_path, path, old, problem):
    files = {".env": "", "image.png": b"\0", "latin.py": b"\xe9", "twice.py": "x x"}
    root = make_repo(files | {"huge.py": "x" * (MAX_FILE_BYTES + 1)})
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").touch()
    (root / "folder-link").symlink_to(outside)
    (root / "file-link").symlink_to(outside / "secret")
    (root / "dangling-link").symlink_to(outside / "missing")
    with pytest.raises(EditError, match=problem):
        Repository(root).edited([edit(path.format(outside=outside), old, "new")])


@pytest.mark.parametrize("git", [True, False])
def test_ignored_files_are_left_out(make_repo, git):
    ignored = ["build/out.py", "a.log", ".env", ".venv/lib.py", "web/node_modules/x.js", "forge_checkpoints.db-wal"]
    root = make_repo({".gitignore": "build/\n*.log\n", "src/a.py": ""} | dict.fromkeys(ignored, ""), git=git)
    assert Repository(root).files == {".gitignore", "src/a.py"}


def test_tracked_files_and_nested_checkouts_count_but_deleted_files_do_not(make_repo):
    root = make_repo({".env.example": "", "gone.py": "", "vendor/lib.py": ""}, git=True)
    subprocess.run("git add .env.example gone.py && rm gone.py && git init -q vendor", shell=True, cwd=root, check=True)
    assert Repository(root).files == {".env.example", "vendor/lib.py"}


def test_the_files_that_an_issue_speaks_of_come_first(make_repo):
    filler = {f"a/module{number}.py": "the value is wrong" for number in range(MAX_LISTED + 10)}
    root = make_repo(filler | {"z/tax.py": "def vat_rate(): ...", "z/named.py": "", "vat.png": b"\0"})
    files = relevant_files(Repository(root), "The VAT rate is wrong, see z/named.py")
    assert (files[:2], len(files), "vat.png" in files) == (["z/named.py", "z/tax.py"], MAX_LISTED, False)
