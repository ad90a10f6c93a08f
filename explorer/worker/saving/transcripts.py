"""Some savers keep a list of messages apart, as a transcript."""

from typing import Any


def with_transcripts(saver: Any, saved: Any) -> Any:
    """The checkpoint, with a list of messages in place of each pointer to a transcript."""
    values = dict(saved.checkpoint["channel_values"])
    for channel, value in values.items():
        if hasattr(saver, "get_transcript") and getattr(value, "_fields", ()) == ("transcript_id", "head"):
            values[channel] = [entry.value for entry in saver.get_transcript(config=saved.config, ref=value).entries]
    return {**saved.checkpoint, "channel_values": values}
