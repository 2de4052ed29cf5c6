"""Text as words and pairs of words, in English and in Chinese, with no dictionary."""

from __future__ import annotations

import unicodedata
from typing import TYPE_CHECKING, Literal

import numpy as np

from bayesrule.base.forking import require_polars
from bayesrule.base.threads import blocks, in_parallel, thread_count
from bayesrule.base.types import Array
from bayesrule.base.value import Value
from bayesrule.data.batch import Coded, Sparse
from bayesrule.data.frames import as_codes, column_of
from bayesrule.stats.levels import with_text_levels

if TYPE_CHECKING:
    import polars as pl

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
WORDS = rf"[\w--[{_UNSPACED}]]+|[{_UNSPACED}]"
WORDS_AND_MARKS = rf"[\w--[{_UNSPACED}]]+|\S"


class Tokenizer(Value, frozen=True):
    """pattern: what a word is. pairs: which neighbouring words also count as a pair."""

    pattern: str = WORDS
    lowercase: bool = True
    pairs: Literal["unspaced", "all"] = "unspaced"

    def tokens(self, texts: Coded) -> tuple[Array, pl.Series]:
        """Every word and then every pair, and the row of each."""
        import polars as pl

        require_polars()
        texts = with_text_levels(texts.compact())
        cells = pl.Series("word", ["", *texts.levels], pl.String).gather(texts.codes)

        def split(part: pl.Series) -> pl.Series:
            return (part.str.to_lowercase() if self.lowercase else part).str.extract_all(
                self.pattern
            )

        parts = blocks(len(cells), max(-(-len(cells) // thread_count()), 200)) or [slice(0, 0)]
        lists = pl.concat(in_parallel(split, [cells[part] for part in parts]))
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), lists.list.len().to_numpy())
        words = lists.explode().drop_nulls().rechunk()
        paired = rows[1:] == rows[:-1]
        if self.pairs == "unspaced":
            unspaced = (words >= "\u0e00").to_numpy()
            paired &= unspaced[1:] & unspaced[:-1]
        if not (first := np.flatnonzero(paired)).size:
            return rows, words
        pairs = words.gather(first) + " " + words.gather(first + 1)
        return np.concatenate([rows, rows[first]]), pl.concat([words, pairs], rechunk=True)

    def find_vocabulary(self, texts: Coded) -> tuple[tuple[str, ...], Sparse]:
        """The vocabulary of the rows, and the rows as counts. Column 0 is for unknown words."""
        rows, tokens = self.tokens(texts)
        coded = as_codes(column_of(tokens))
        vocabulary = tuple(map(str, coded.levels))
        return vocabulary, _bags(rows, coded.codes, len(texts), len(vocabulary) + 1)


class Vocabulary:
    """Known words and pairs, and rows of text as counts of them. Column 0 is for unknown ones."""

    def __init__(self, tokenizer: Tokenizer, words: tuple[str, ...]) -> None:
        import polars as pl

        require_polars()
        self.tokenizer, self.words = tokenizer, words
        self._type = pl.Enum(pl.Series(words, dtype=pl.String))

    def bags(self, texts: Coded) -> Sparse:
        rows, tokens = self.tokenizer.tokens(texts)
        codes = tokens.cast(self._type, strict=False).to_physical().cast(int)
        return _bags(rows, (codes + 1).fill_null(0).to_numpy(), len(texts), len(self.words) + 1)


def _bags(rows: Array, codes: Array, count: int, width: int) -> Sparse:
    """A word that occurs twice in a row has two entries."""
    starts = np.concatenate([[0], np.bincount(rows, minlength=count).cumsum()])
    columns = codes[rows.argsort(kind="stable")].astype(np.int32)
    return Sparse(np.ones(len(rows)), columns, starts.astype(np.int32), width)


def readable(token: str) -> str:
    """A pair of Chinese characters without the space that joins it."""
    return token.replace(" ", "") if len(token) == 3 and min(token[::2]) >= "\u0e00" else token


def is_word(token: str) -> bool:
    """Whether a token tells a reader something. Marks, digits and stray letters do not."""
    if any(unicodedata.category(sign)[0] not in "LMNZ" for sign in token):
        return False
    return all((len(w) > 1 or not w.isascii()) and not w.isdigit() for w in token.split())


def is_unspaced_pair(word: str) -> bool:
    """Whether a word is two characters of a script without spaces, such as Chinese."""
    return len(word) == 2 and readable(" ".join(word)) == word


def without_halves(words: list[str]) -> list[str]:
    """The words, less each single character that a pair among them already shows."""
    halves = {half for word in words if is_unspaced_pair(word) for half in word}
    return [word for word in words if word not in halves]
