"""The notes on a row, as bits and in words."""

import enum

from bayesrule.base.language import _, clauses


class Note(enum.IntFlag):
    """What a reader should know about one row."""

    TIE = 1
    UNSEEN = 2
    FAR = 4
    IMPOSSIBLE = 8
    GAP = 16


_WORDS = (
    _("tie"),
    _("unseen value"),
    _("far from the training data"),
    _("impossible"),
    _("new gap"),
)


def note_text(flags: int) -> str:
    return clauses(word for bit, word in enumerate(_WORDS) if flags >> bit & 1)


NOTE_TEXTS = [str(note_text(flags)) for flags in range(32)]
