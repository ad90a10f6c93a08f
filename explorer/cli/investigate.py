"""`diff`, `blame` and `search`."""

from collections.abc import Iterator, Sequence

import click
from msgspec.structs import replace

from explorer.analysis import blame as blaming
from explorer.analysis import diff as diffing
from explorer.analysis import search as searching
from explorer.api.documents import change_document, difference_document
from explorer.api.parallel import read_shares
from explorer.cli.output import json_option, ns_option, opened, print_json_list, print_note
from explorer.errors import Refusal
from explorer.history.state import StateReader
from explorer.history.timeline import Timeline
from explorer.storage.batches import batches
from explorer.storage.store import Store, ThreadKey
from explorer.values.paths import format_path, parse_path


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("a")
@click.argument("b", required=False)
@ns_option
@json_option
def diff(db: str, thread: str, a: str, b: str | None, ns: str, as_json: bool) -> None:
    """Show what changed from checkpoint A to B; with A alone, from its parent to it."""
    timeline = Timeline(opened(db), thread, ns)
    later = timeline.find(b or a)
    earlier = timeline.find(a) if b else timeline.get(later.parent_checkpoint_id)
    comparison = diffing.compare(StateReader(timeline), earlier, later)
    if as_json:
        differences, guessed = comparison
        print_json_list(difference_document(found) | {"guessed": found.path[0] in guessed} for found in differences)
        return
    import explorer.cli.tables as tables

    tables.print_differences(comparison)


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("path")
@click.option("--at", "checkpoint", metavar="CHECKPOINT", help="Follow this checkpoint's branch, not the head's.")
@ns_option
@json_option
def blame(db: str, thread: str, path: str, checkpoint: str | None, ns: str, as_json: bool) -> None:
    """List the steps that changed the value at PATH, such as plan.files[0], and who wrote it."""
    timeline = Timeline(opened(db), thread, ns)
    start = timeline.find(checkpoint) if checkpoint else timeline.head
    changes = blaming.blame(StateReader(timeline), start, parse_path(path))
    if as_json:
        print_json_list(map(change_document, changes))
        return
    import explorer.cli.tables as tables

    tables.print_changes(timeline, changes)


@click.command()
@click.argument("db")
@click.argument("text")
@click.option("--thread", metavar="THREAD", help="Search this thread alone.")
@json_option
def search(db: str, text: str, thread: str | None, as_json: bool) -> None:
    """Find text in values, errors and questions, ignoring case."""
    if not text:
        raise Refusal("Give some text to search for.")

    def findings_in(store: Store, keys: Sequence[ThreadKey]) -> Iterator[searching.Hit | searching.Unread]:
        return (found for found in searching.search(store, keys, text) if not isinstance(found, float))

    store = opened(db)
    keys = searching.threads_to_search(store, thread)
    unread: list[searching.Unread] = []

    def hits() -> Iterator[searching.Hit]:
        for found in read_shares(db, store, list(batches(keys)), findings_in, searching.Hit | searching.Unread):
            if isinstance(found, searching.Hit):
                yield found
            else:
                unread.append(found)

    if as_json:
        print_json_list(replace(hit, path=format_path(hit.path)) for hit in hits())
    else:
        import explorer.cli.tables as tables

        if not tables.print_hits(hits()):
            print_note("No hit in what could be read." if unread else "Nothing found.")
    if unread:
        print_note(searching.describe_unread(unread))
