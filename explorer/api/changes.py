"""What `History.diff` and `History.blame` return."""

from explorer.analysis.blame import Change
from explorer.analysis.comparison import Comparison
from explorer.analysis.diff import Difference

__all__ = ["Change", "Comparison", "Difference"]
