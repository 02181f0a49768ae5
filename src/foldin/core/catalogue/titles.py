"""Search by title: every word in any order, the last one as a prefix."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from foldin.core.catalogue.sorted_index import SortedIndex
from foldin.core.numeric.arrays import NO_CODES, Array, Codes, Doubles, Longs, Mask, grown
from foldin.core.numeric.kernel import kernel
from foldin.core.numeric.top_k import best_first

WORD_BYTES = 24
"""How much of a word is indexed. Words that share this many first bytes count as equal."""
MAX_QUERY_WORDS = 16
_PREFIX_BYTES = 12

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Chinese and Japanese put no spaces between words, so each character counts as one."""
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_WITHOUT_ACCENTS = {
    **dict.fromkeys(range(0x300, 0x370)),
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}),
}


class TitleIndex:
    """An inverted index of titles' words, with each title's length and prefix for ranking."""

    def __init__(self) -> None:
        self._words = SortedIndex(_word_keys)
        self._lengths: Array = np.zeros(0, np.uint16)
        self._prefixes: Array = np.zeros(0, f"S{_PREFIX_BYTES}")

    def put(self, code: int, title: str) -> None:
        if code >= len(self._lengths):
            self._lengths = grown(self._lengths, code + 1)
            self._prefixes = grown(self._prefixes, code + 1)
        normalized = _normalize(title)
        words = _WORD.findall(normalized)
        self._lengths[code] = len(title)
        self._prefixes[code] = " ".join(words).encode()
        if "'" in normalized:  # "Schindler's" is found by "schindlers" as well as by "schindler"
            words = list({*words, *_WORD.findall(normalized.replace("'", ""))})
        self._words.put(code, tuple(words))

    def search(self, text: str, limit: int) -> Codes:
        """The best `limit` items whose titles match.

        Whole words rank above prefixes, then titles that begin with the text, then shorter titles.
        """
        words = _WORD.findall(_normalize(text))[:MAX_QUERY_WORDS]
        if not words:
            return NO_CODES
        last = words[-1]
        found = np.zeros(len(self._lengths), np.bool_)
        self._words.mark_within(found, [("$gte", last), ("$lte", last + "\U0010ffff")])
        for word in set(words[:-1]):
            found &= self._having(word)
        codes = np.flatnonzero(found)

        prefix = np.frombuffer(" ".join(words).encode()[:_PREFIX_BYTES], np.uint8)
        prefixes = self._prefixes.view(np.uint8).reshape(-1, _PREFIX_BYTES)
        scores = _match_scores(codes, self._having(last), prefixes, prefix, self._lengths)
        return codes[best_first(scores, limit)].astype(np.int32)

    def _having(self, word: str) -> Array:
        mask = np.zeros(len(self._lengths), np.bool_)
        self._words.mark_equal(mask, [word])
        return mask


@kernel
def _match_scores(
    codes: Longs, whole: Mask, prefixes: Array, prefix: Array, lengths: Array
) -> Doubles:
    """Score each match: 2 for a whole last word, plus 1 if the title starts with the query.

    A fraction is subtracted for the title's length, to break ties.
    """
    scores = np.empty(len(codes))
    for row, code in enumerate(codes):
        begins = True
        for place in range(len(prefix)):
            begins &= prefixes[code, place] == prefix[place]
        scores[row] = 2 * whole[code] + begins - lengths[code] / 2**16
    return scores


def _normalize(text: str) -> str:
    """Remove case and accents."""
    if text.isascii():
        return text.lower()
    bare = unicodedata.normalize("NFKD", text).casefold().translate(_WITHOUT_ACCENTS)
    return unicodedata.normalize("NFC", bare)


def _word_keys(words: Iterable[str]) -> Array:
    return np.fromiter(map(str.encode, words), f"S{WORD_BYTES}")
