"""Decide whether something that cannot be read could hold an object that is missing.

In principle, another source or a remote base can hold anything. But then one remote reference to a project's CRDs would
hide every error in the cluster. So if a URL or a name says what is there, it is believed.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gitops_gen.audit.charts import Charts
from gitops_gen.layers.known_charts import chart_names
from gitops_gen.repository.model import Cluster, InstalledChart, Owner, Unseen
from gitops_gen.repository.urls import repository_id

_COMMON_WORD = re.compile(
    "and|api|apps?|base|charts?|cluster|com|config|controller|crds?|default|deploy|dev|download|external|flux|fluxcd"
    "|flux2|ghcr|git|github|githubusercontent|helm|https?|install|k8s|kube|kubernetes|main|manifests|master|oci"
    "|operator|org|raw|ref|releases|sigs|system|the|ya?ml"
)
_ONE_PROJECT = re.compile(r"/releases/(?:latest/)?download/|fluxcd/flux(?:2|-manifests)\b|kubernetes-(?:sigs|csi)/")
_STEM_LENGTH = 8  # words are cut to this, so that external-snapshotter matches snapshot.storage.k8s.io
_CRDS = re.compile(r"(?<![a-z])crds?(?![a-z])", re.IGNORECASE)
_PUBLIC_HOSTS = {"github.com": "github.com", "raw.githubusercontent.com": "github.com", "ghcr.io": "github.com"}


class UnreadPart(NamedTuple):
    """An unknown chart or another unreadable part of an owner, with what its name suggests that it holds."""

    owner: Owner
    name: str
    words: frozenset[str]
    is_one_project: bool  # it installs the project that its words name, and no one else's objects
    holds_crds: bool  # its name has the word "crds", so it is taken to hold nothing else
    is_chart: bool = False
    is_third_party: bool = False

    def could_hold_crd(self, names: Iterable[str]) -> bool:
        """Whether this part could hold a CRD. `names` are its API group, and the charts that are known to bring it."""
        is_for_any_crds = self.holds_crds and not self.words
        return is_for_any_crds or self.mentions(names) or not (self.is_one_project or self.is_third_party)

    def could_hold_namespace(self, name: str, has_provider: bool) -> bool:
        """Whether this part could hold a Namespace. A project's manifests often have one, under any name."""
        if self.is_chart or self.holds_crds or (has_provider and self.is_one_project):
            return self.mentions([name, "namespace"])
        return bool(self.words) or not self.is_one_project

    def could_hold_owner(self, name: str, has_lookalike: bool) -> bool:
        """Whether this part could hold an owner, a source or a project. A local lookalike rules out a third party."""
        if self.is_one_project:
            return self.mentions([name]) and not (has_lookalike or self.holds_crds)
        return not (self.is_third_party and has_lookalike)

    def mentions(self, names: Iterable[str]) -> bool:
        return not self.words.isdisjoint(_words_of(" ".join(names)))


def _words_of(text: str) -> frozenset[str]:
    words = re.findall(r"[a-z][a-z0-9]{2,}", text.lower())
    return frozenset(word.removesuffix("s")[:_STEM_LENGTH] for word in words if not _COMMON_WORD.fullmatch(word))


def unread_parts(cluster: Cluster, charts: Charts) -> list[UnreadPart]:
    own_accounts = set(map(_account, cluster.own_urls)) - {""}
    parts = []
    for owner in cluster.owners:
        parts += [_unknown_chart(owner, release) for release in owner.releases if not charts.is_known(release)]
        parts += [_from_unseen(owner, unseen, own_accounts) for unseen in owner.unseen]
    return parts


def _unknown_chart(owner: Owner, release: InstalledChart) -> UnreadPart:
    name = release.chart or release.name
    words = _words_of(f"{release.chart} {release.name}")
    return UnreadPart(owner, f"the chart `{name}`", words, bool(release.chart), bool(_CRDS.search(name)), is_chart=True)


def _from_unseen(owner: Owner, unseen: Unseen, own_accounts: set[str]) -> UnreadPart:
    address = unseen.name.partition(" (")[0].lower()
    names_a_chart = any(part in chart_names() and _words_of(part) for part in re.split(r"[/?.]", address))
    is_one_project = unseen.kind in ("script", "operator") or names_a_chart or bool(_ONE_PROJECT.search(address))
    is_third_party = bool(own_accounts) and _account(repository_id(address)) not in ("", *own_accounts)
    holds_crds = bool(_CRDS.search(address))
    # A folder of CRDs in one's own repository may hold those of any project.
    is_one_project |= holds_crds and is_third_party
    words = _words_of(address)
    return UnreadPart(owner, f"`{address}`", words, is_one_project, holds_crds, is_third_party=is_third_party)


def _account(repository: str) -> str:
    """The user or organisation that owns a repository on a public host. Empty on any other host."""
    host, _, path = repository.partition("/")
    return f"{_PUBLIC_HOSTS[host]}/{path.partition('/')[0]}" if host in _PUBLIC_HOSTS else ""
