"""Working through more records than fit in memory as objects."""

from explorer.storage.batches import pages
from explorer.storage.packed import is_long, packed

__all__ = ["is_long", "packed", "pages"]
