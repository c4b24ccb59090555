"""Name patterns: `*` is any text. Brackets and all else are literal, since benchmark names are full of them."""

from collections.abc import Iterable
from itertools import pairwise


def matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return name == pattern
    # Taking each piece at its first place is exact for `*`, and cannot backtrack as a regex would.
    first, *middle, last = pattern.split("*")
    if not name.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name.endswith(last, position)


def matches_any(patterns: Iterable[str], name: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns)


def select(wanted: str, names: Iterable[str]) -> set[str]:
    """What a person means by `wanted`: the names that it matches, else those that hold it as whole words."""
    names = set(names)
    return {name for name in names if matches(wanted, name)} or {
        name for name in names if _holds_words(name, wanted)
    }


def _holds_words(name: str, words: str) -> bool:
    pieces = name.split(words) if words else []
    return any(
        not _is_word_character(before[-1:]) and not _is_word_character(after[:1])
        for before, after in pairwise(pieces)
    )


def _is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_"
