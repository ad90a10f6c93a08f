"""Opens a `.langgraph_api` folder, or the project that has one."""

from pathlib import Path

from explorer.errors import BadInput, Unsupported
from explorer.storage.devserver.store import DevServerStore
from explorer.storage.finding import checkpoint_files
from explorer.worker.dev_folder.files import CHECKPOINTS, FOLDER


def open_location(location: str) -> DevServerStore | None:
    given = Path(location)
    is_itself = given.resolve().name == FOLDER or (given / CHECKPOINTS.name).exists()
    folder = given if is_itself else given / FOLDER
    if (folder / ".langgraphjs_ops.json").exists() and not (folder / CHECKPOINTS.name).exists():
        raise Unsupported(
            f"{folder} is from the dev server of LangGraph.js, whose files cannot be read."
            " Give the graph a Postgres checkpointer, and open that."
        )
    if folder.is_dir():
        return DevServerStore(folder)
    if files := checkpoint_files(given):
        raise BadInput(f"{location} is a folder. Name a checkpoint file in it: {', '.join(files)}.")
    if (given / "langgraph.json").exists():
        raise BadInput(
            f"{location} has no {FOLDER} yet. Run a thread with `langgraph dev` there, then stop the server."
        )
    return None
