"""`diff`, `blame` and `search`."""

import click

from explorer.api.choosing import ThreadFilter
from explorer.api.documents import change_document, comparison_documents, hit_document
from explorer.cli.choosing import choosing_options
from explorer.cli.output import json_option, ns_option, opened, print_json_list, print_note


@click.command()
@click.argument("db")
@click.argument("thread")
@click.argument("a", required=False)
@click.argument("b", required=False)
@click.option("--with", "other", metavar="THREAD", help="Compare with this thread, which holds B.")
@click.option("--with-ns", "other_ns", metavar="NS", help="The namespace that holds B, if it is not that of A.")
@ns_option
@json_option
def diff(
    db: str, thread: str, a: str | None, b: str | None, other: str | None, other_ns: str | None, ns: str, as_json: bool
) -> None:
    """Compare two checkpoints, or two threads.

    With A alone, it shows what the step that made A changed. Between two threads, A and B are by default their heads.
    """
    is_across = other is not None or other_ns is not None
    if a is None and not is_across:
        raise click.UsageError("Give a checkpoint, or another thread with --with.")
    database = opened(db)
    history = database.history(thread, ns)
    if is_across:
        others = database.history(thread if other is None else other, ns if other_ns is None else other_ns)
        comparison = history.compare(a or history.head, others.find(b) if b else others.head)
    else:
        comparison = history.compare(str(a), b)
    if as_json:
        print_json_list(comparison_documents(comparison))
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
    """List the steps that changed a value, and who wrote it."""
    history = opened(db).history(thread, ns)
    changes = history.blame(path, checkpoint or None)
    if as_json:
        print_json_list(map(change_document, changes))
        return
    import explorer.cli.tables as tables

    tables.print_changes(history, changes)


@click.command()
@click.argument("db")
@click.argument("text")
@click.option("--thread", metavar="THREAD", help="Search this thread alone.")
@click.option("--metadata", is_flag=True, help="Look in metadata instead. A secret is found, and not shown.")
@choosing_options
@json_option
def search(db: str, text: str, thread: str | None, metadata: bool, chosen: ThreadFilter, as_json: bool) -> None:
    """Find text in values, errors and questions, ignoring case."""
    database = opened(db)
    hits = database.search(text, thread, chosen, metadata=metadata)
    if as_json:
        print_json_list(map(hit_document, hits))
    else:
        import explorer.cli.tables as tables

        if not tables.print_hits(hits):
            print_note("No hit in what could be read." if hits.unread else "Nothing found.")
    if hits.unread:
        print_note(hits.caveat)
    if thread is None and not chosen and database.has_long_term_store:
        print_note("The long-term Store was not searched. `store DB --search TEXT` does that.")
