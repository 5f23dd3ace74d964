"""Suggest the name that was meant. The work is capped, as there may be thousands of typos and of names."""

from collections.abc import Iterable

from gitops_gen.diagnostics.wording import closest, listing

_BUDGET = 800_000  # looking a word up costs its length times the number of names
_MAX_LISTED = 8


class Suggestions:
    """Matches typos against a set of names. Once the budget is spent, only earlier answers are given."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(name for name in names if name)
        self._budget = _BUDGET
        self._answers: dict[str, str | None] = {}

    def closest(self, word: str) -> str | None:
        if word not in self._answers and self._budget > 0:
            self._budget -= len(word) * len(self.names)
            self._answers[word] = closest(word, self.names)
        return self._answers.get(word)

    def hint(self, word: str, otherwise: str) -> str:
        """Suggest the closest name. If none is close, return `otherwise`, plus the names if there are few."""
        if match := self.closest(word):
            return f"did you mean `{match}`?"
        if 0 < len(self.names) <= _MAX_LISTED:
            return f"{otherwise}, or use {listing(self.names, 'or')}"
        return otherwise
