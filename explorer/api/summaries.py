"""What `History.phrases_of` and `History.subagents` return."""

from explorer.analysis.subagents import Subagent
from explorer.analysis.summaries.phrases import Phrase, Summary

__all__ = ["Phrase", "Subagent", "Summary"]
