"""The one spelling of each value, whichever dtype held it and whichever program wrote it out."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

BOOLEANS = {"true": "True", "false": "False"}
_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)\.0")
_FLOAT = re.compile(r"-?[0-9]+\.[0-9]{7,}(?:e[-+][0-9]+)?|-?[1-9](?:\.[0-9]+)?e[-+][0-9]+")
_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*")
_DURATIONS = (
    re.compile(r"(-?)(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)"),
    re.compile(r"(-?)(\d+) days?()()()"),
    re.compile(r"(-?)P(?=.)(?:(\d+)D)?(?:T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?"),
)
_RESPELLED = re.compile(r"(?!\d+$)[-\dP].*\d.{0,5}|\d days?|(?i:true|false)")
_LONGEST = 48


def composed(text: str) -> str:
    """Return the text in Unicode's composed form, NFC."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def float_text(value: float) -> str:
    """Write a whole number as an integer, and a widened float32 as that float32."""
    if value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    text = repr(value)
    digits = len(text.partition("e")[0].lstrip("-0.").replace(".", ""))
    if digits > 10 and 1e-37 < abs(value) < 1e38:
        narrow = float(np.float32(value))
        short = float(f"{narrow:.6g}")
        if np.float32(short) == narrow and float(f"{narrow:.{digits}g}") == value:
            return repr(short)
    return text


def datetime_text(value: datetime) -> str:
    """Write ISO 8601 in UTC. Midnight is the date alone."""
    if value.tzinfo is not None:
        value = value.astimezone(UTC).replace(tzinfo=None)
    return value.isoformat(" ").removesuffix(" 00:00:00")


def duration_text(value: timedelta) -> str:
    """Write a duration or a time of day as hours, minutes and seconds."""
    minutes, rest = divmod(abs(value), timedelta(minutes=1))
    text = f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}"
    return f"{text}.{rest.microseconds:06}" if rest.microseconds else text


def parse_duration(text: str) -> timedelta | None:
    """Read 26:00:00, ISO 8601's P1DT2H, or '1 days 02:00:00' as Python and pandas write it."""
    for found in filter(None, (form.fullmatch(text) for form in _DURATIONS)):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        with suppress(OverflowError):
            clock = timedelta(hours=hours, minutes=minutes, seconds=seconds)
            if not found[1]:
                return timedelta(days) + clock
            # In '-1 days +23:00:00' the sign belongs to the days alone.
            return timedelta(-days) + (clock if "day" in text else -clock)
    return None


def respelled(text: str) -> str:
    """Undo the ways in which programs write one value differently.

    What a person may have meant as a code stays as it is: 007, 1.10 and 1E5.
    """
    if len(text) > _LONGEST or not _RESPELLED.fullmatch(text):
        return composed(text)
    if boolean := BOOLEANS.get(text.lower()):
        return boolean
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    if _FLOAT.fullmatch(text):
        value = float(text)
        # More digits than a float holds are a code, or an exact decimal.
        return float_text(value) if "e" in text or repr(value) == text else text
    if _DATETIME.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return datetime_text(datetime.fromisoformat(text))
    duration = parse_duration(text)
    return composed(text) if duration is None else duration_text(duration)
