"""The command `store`."""

from itertools import islice

import click

from explorer.api.items import item_document
from explorer.cli.output import console, json_option, opened, print_json, print_json_list
from explorer.errors import BadInput

_NAMESPACES = 30


@click.command()
@click.argument("db")
@click.argument("namespace", default="")
@click.option("--search", metavar="TEXT", default="", help="Only items with this text, ignoring case.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Only the first N items, or namespaces.")
@click.option("--size", "wants_size", is_flag=True, help="Show the items and bytes of each namespace instead.")
@json_option
def store(db: str, namespace: str, search: str, limit: int | None, wants_size: bool, as_json: bool) -> None:
    """List the long-term Store, or one namespace of it."""
    if wants_size and search:
        raise BadInput("--size measures whole namespaces, so it does not go with --search.")
    memory = opened(db).long_term_store()
    items = islice(memory.items(namespace, search=search), limit)
    if as_json and wants_size:
        size = memory.size(namespace)
        size.namespaces = size.namespaces[:limit]
        return print_json(size)
    if as_json:
        return print_json_list(map(item_document, items))
    from explorer.display.items import item_node, size_node
    from explorer.display.outline import printed

    out, is_empty = console(), True
    if wants_size:
        lines = printed([size_node(memory.size(namespace), _NAMESPACES if limit is None else limit)], out.width, 2)
    else:
        lines = (item_node(item).text for item in items)
    for line in lines:
        if out.is_terminal:
            line.truncate(out.width, overflow="ellipsis")
        out.print(line, soft_wrap=True)
        is_empty = False
    if is_empty:
        out.print("No items.")
    return None
