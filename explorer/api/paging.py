"""Working through more records than fit in memory as objects."""

from explorer.storage.batches import pages
from explorer.storage.packed import LOOSE, Packed, packed

__all__ = ["LOOSE", "Packed", "packed", "pages"]
