"""Phrases that many messages share."""

from collections.abc import Collection, Iterable
from itertools import islice

_LONGEST_NAME = 253  # in Kubernetes; comparing more of a word would only be slow


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is probably a misspelling of."""
    from difflib import get_close_matches  # a run with no mistakes need not load it

    by_folded = {_fold(candidate): candidate for candidate in candidates}
    folded = _fold(word)[:_LONGEST_NAME]
    if folded in by_folded:
        return by_folded[folded]
    matches = get_close_matches(folded, by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str], otherwise: str) -> str:
    match = closest(word, candidates)
    return f"did you mean `{match}`?" if match else otherwise


def count(number: int, noun: str, plural: str = "") -> str:
    """For example "1 site" or "1,000 sites"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def listing(names: Iterable[str], conjunction: str = "and", most: int = 12) -> str:
    """For example "`a`, `b` and 3 more"."""
    if not isinstance(names, Collection):
        names = list(names)
    items = [f"`{name}`" for name in islice(names, most)]
    if len(names) > most:
        items.append(f"{len(names) - most} more")
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def _fold(word: str) -> str:
    return word.lower().replace("-", "").replace("_", "")
