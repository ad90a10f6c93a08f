"""When checkpoints were made."""

import re
from datetime import UTC, datetime, timedelta

from explorer.errors import BadInput

_UNITS = {
    "s sec secs second seconds": timedelta(seconds=1),
    "m min mins minute minutes": timedelta(minutes=1),
    "h hr hrs hour hours": timedelta(hours=1),
    "d day days": timedelta(days=1),
    "w week weeks": timedelta(weeks=1),
    "mo month months": timedelta(days=30),
    "y yr yrs year years": timedelta(days=365),
}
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


def id_before(moment: datetime) -> str:
    """Sorts below the id of every checkpoint that was made since."""
    ticks = (moment - _UUID_EPOCH) // timedelta(microseconds=1) * 10
    return f"{ticks >> 28:08x}-{ticks >> 12 & 0xFFFF:04x}"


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
    if text.strip() == "0":
        return timedelta()
    if found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-zA-Z]+)", text.strip()):
        amount, unit = found.groups()
        if unit == "M":
            raise BadInput(f"{text!r} could be minutes or months. Write {amount}min or {amount}mo.")
        for names, length in _UNITS.items():
            if unit.lower() in names.split():
                return float(amount) * length
    raise BadInput(f"{text!r} is not a number with a unit, such as 90s, 10min, 12h, 30d, 2w, 6mo or 1y.")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= pair[0])
    return f"{seconds / size:.1f} {unit}"
