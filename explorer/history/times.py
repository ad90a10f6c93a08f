"""When checkpoints were made."""

import re
from datetime import UTC, datetime, timedelta

from explorer.errors import Refusal

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_UUID_EPOCH = datetime(1582, 10, 15, tzinfo=UTC)


def parse_time(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_of_id(checkpoint_id: str) -> str | None:
    """A checkpoint id is a UUID of version 6, which begins with its time. So even a damaged row has one."""
    digits = checkpoint_id.replace("-", "")
    if len(digits) != 32 or digits[12] != "6":
        return None
    try:
        return (_UUID_EPOCH + timedelta(microseconds=int(digits[:12] + digits[13:16], 16) // 10)).isoformat()
    except (ValueError, OverflowError):
        return None


def now() -> datetime:
    return datetime.now(UTC)


def age(text: str | None) -> str:
    moment = parse_time(text)
    if moment is None:
        return "?"
    seconds = (now() - moment).total_seconds()
    units = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{int(seconds // size)}{unit}" for unit, size in units if seconds >= size), "now")


def parse_duration(text: str) -> timedelta:
    if text == "0":
        return timedelta()
    if not (found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.strip())):
        raise Refusal(f"{text!r} is not a number with a unit, such as 90s, 10m, 12h, 30d or 2w.")
    return timedelta(seconds=float(found[1]) * _UNIT_SECONDS[found[2]])


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= pair[0])
    return f"{seconds / size:.1f} {unit}"
