"""What `History.diff` and `History.blame` return."""

from explorer.analysis.blame import Change
from explorer.analysis.diff import Comparison, Difference

__all__ = ["Change", "Comparison", "Difference"]
