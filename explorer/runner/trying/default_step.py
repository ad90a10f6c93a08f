"""Which step a try means when no checkpoint is named."""

from itertools import islice, pairwise

from explorer.analysis.folding import is_quiet
from explorer.history.timeline import Timeline
from explorer.worker.conventions import START

_FURTHEST = 500


def default_checkpoint(timeline: Timeline, task: str | None) -> str | None:
    """The head, as None, if the wanted work is due there. Else the newest step that did it."""
    head = timeline.head
    if head.next is None or (task in head.next if task else head.next):
        return None
    for result, step in pairwise(islice(timeline.ancestors(head), _FURTHEST)):
        # A step that changed nothing, such as a middleware's hook, is not what anyone came to try.
        if task in result.ran if task else not (is_quiet(result) or set(result.ran) <= {START}):
            return step.checkpoint_id
    return None
