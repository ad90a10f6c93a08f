import socket
import subprocess

from forge.state import FileEdit, Replacement


def edit(path, old, new):
    return FileEdit(path=path, summary="", replacements=[Replacement(old=old, new=new)])


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def git_apply(patch, folder):
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)


def bound_socket():
    """Holds a free port. Nothing listens on it, so connections are refused."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


def address_of(holder):
    return "{}:{}".format(*holder.getsockname())


class Ran(list):
    """An `on_update` that notes which nodes ran."""

    def __call__(self, node, update):
        self.append(node)
