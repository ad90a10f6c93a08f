"""The items of the long-term Store, and their sizes."""

from rich.text import Text

from explorer.analysis.items import Item, StoreSize
from explorer.display.outline import Node, note, paged
from explorer.display.sizes import bar_row
from explorer.display.text import safe_text
from explorer.display.values import contents
from explorer.values.preview import byte_size, counted, preview


def item_node(item: Item) -> Node:
    def title() -> Text:
        return Text.assemble(safe_text(".".join(item.namespace), "blue"), "  ", safe_text(item.key, "bold"))

    def times() -> Text:
        moments = {"updated": item.updated_at, "expires": item.expires_at}
        spelled = (f"  {name} {at[:16].replace('T', ' ')} UTC" for name, at in moments.items() if at)
        return title() + safe_text("".join(spelled), "dim")

    return Node(
        (*item.namespace, item.key),
        lambda: title() + safe_text(f"  {preview(item.value)}", "dim"),
        lambda width: contents(item.value, width),
        value=item.value,
        open_label=times,
    )


def size_node(size: StoreSize, top: int | None = None) -> Node:
    """The total, which opens into the largest namespaces."""
    listed = size.namespaces[:top]
    width = min(max((len(".".join(each.namespace)) for each in listed[:200]), default=0), 36)

    def namespace(position: int) -> Node:
        each = listed[position]
        embedded = f", {byte_size(each.embedding_bytes)} of embeddings" if each.embedding_bytes else ""
        name = safe_text(".".join(each.namespace), "blue")
        return Node(position, bar_row(each.bytes, size.bytes, name, width, counted(each.items, "item") + embedded))

    more = [note(f"and {rest:,} more")] if (rest := len(size.namespaces) - len(listed)) else []
    total = f" in {counted(size.items, 'item')} and {counted(len(size.namespaces), 'namespace')}"
    label = Text.assemble((byte_size(size.bytes), "bold"), total)
    return Node("size", label, lambda _: [*paged(range(len(listed)), namespace), *more])
