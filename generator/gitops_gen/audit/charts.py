"""Which CRDs a release brings, from the well-known charts and from the user's settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gitops_gen.layers.known_charts import find_chart, is_on
from gitops_gen.repository.model import InstalledChart
from gitops_gen.targets.common.ownership import HELM_RESOURCE_POLICY
from gitops_gen.versions import minor_version, version_in_tag
from gitops_gen.yamlio.tree import dig


class ChartCrds(NamedTuple):
    """The CRDs of one API group that a release brings, or could bring."""

    group: str
    kinds: Mapping[str, bool]  # whether each is namespaced
    whole_group: bool  # other versions of the chart may have other kinds
    origin: str  # "templates", "crds-folder", or "runtime" where the operator creates them
    installed: bool | None  # None if that depends on something that cannot be read
    how_to_install: str  # what to change where they are not installed
    too_large: tuple[str, ...]
    kept: bool | None  # whether they have Helm's annotation that keeps them
    keep_setting: str  # the value that adds it, if the chart has one

    def covers(self, kind: str) -> bool:
        return self.whole_group or kind in self.kinds


class Charts:
    def __init__(self, custom: Mapping[str, list[str]]) -> None:
        """`custom` has the API groups of each chart that the user describes in .gitops-gen.yaml."""
        self.custom = {}
        for name, groups in custom.items():
            self.custom[name] = {"crds": [{"from": "templates", "groups": {group: {} for group in groups}}]}

    def is_known(self, release: InstalledChart) -> bool:
        """Whether all the release's CRDs are known: `crds_of` lists them, or the chart is local and is rendered."""
        chart = self._find(release)
        return release.is_local or (chart is not None and not chart.get("open"))

    def crds_of(self, release: InstalledChart) -> list[ChartCrds]:
        chart = self._find(release)
        if chart is None:
            return []
        is_recent = _is_checked_series_or_later(release.version, chart.get("checked", "").rpartition(" ")[2])
        found = []
        for crd_set in chart["crds"]:
            installed, how_to_install = _is_installed(crd_set, release)
            if installed and _may_have_come_later(crd_set, chart, release):
                installed = None
            too_large = tuple(crd_set.get("tooLarge", ())) if is_recent else ()
            origin = "crds-folder" if _is_older(release.version, crd_set.get("templatesSince", "")) else crd_set["from"]
            kept, keep_setting = _is_kept(crd_set, release), _keep_setting(crd_set, release)
            for group, listed in crd_set["groups"].items():
                kinds = _kinds(listed, crd_set.get("kindSwitches", {}), release)
                whole_group = not listed.get("shared")
                crds = ChartCrds(
                    group, kinds, whole_group, origin, installed, how_to_install, too_large, kept, keep_setting
                )
                found.append(crds)
        return found

    def too_large_kinds(self, release: InstalledChart) -> list[str]:
        """The kinds whose CRDs the release surely installs, and that are too large for client-side apply."""
        kinds = []
        for crds in self.crds_of(release):
            if crds.installed:
                kinds += [kind for kind in crds.too_large if kind in crds.kinds]
        return kinds

    def surely_differ(self, one: InstalledChart, other: InstalledChart) -> bool:
        """Whether two releases are of different charts. A mirror may rename a chart, so both must be known ones."""
        if one.chart == other.chart:
            return False
        return self.is_known(one) and self.is_known(other) and self._find(one) is not self._find(other)

    def _find(self, release: InstalledChart) -> Any:
        if release.is_local:
            return None
        return self.custom.get(release.chart) or find_chart(release.chart, release.url)


def _kinds(listed: Mapping[str, Any], toggles: Mapping[str, str], release: InstalledChart) -> dict[str, bool]:
    kinds = dict.fromkeys(listed.get("namespaced", ()), True) | dict.fromkeys(listed.get("cluster", ()), False)
    dropped = [kind for kind, path in toggles.items() if dig(release.values, *path.split(".")) is False]
    return {kind: namespaced for kind, namespaced in kinds.items() if kind not in dropped}


def _is_installed(crd_set: Mapping[str, Any], release: InstalledChart) -> tuple[bool | None, str]:
    """Whether the release installs a set of CRDs (None if unknown), and if it does not, the change that would."""
    conditions = [(_has_version(crd_set, release.version), "")]
    if crd_set["from"] == "crds-folder":
        conditions.append((not release.skips_crds_folder, "stop skipping the chart's CRDs"))
    for key, wanted in (("when", True), ("unless", False)):
        for toggle in crd_set.get(key, ()):
            state = is_on(toggle, release.values, release.values_complete)
            change = f"set `{toggle['value']}: {str(wanted).lower()}` in its values"
            conditions.append((None if state is None else state == wanted, change))
    for holds, change in conditions:
        if holds is False:
            return False, change
    if any(holds is None for holds, _ in conditions):
        return None, ""
    return True, ""


def _may_have_come_later(crd_set: Mapping[str, Any], chart: Mapping[str, Any], release: InstalledChart) -> bool:
    """Whether the release may predate this set of CRDs. Charts gain sets over time, beyond their first one.

    An older release is taken to have the set only if its values switch the set on.
    """
    if crd_set is chart["crds"][0] or "since" in crd_set or "before" in crd_set:
        return False
    is_asked_for = any(not switch["default"] for switch in crd_set.get("when", ()))
    return not is_asked_for and _is_older(release.version, chart["checked"].rpartition(" ")[2])


def _is_kept(crd_set: Mapping[str, Any], release: InstalledChart) -> bool | None:
    """Whether the CRDs get Helm's `keep` annotation. None if that depends on values that cannot be read."""
    if "annotations" in crd_set:
        annotations = dig(release.values, *crd_set["annotations"].split("."))
        if dig(annotations, HELM_RESOURCE_POLICY) == "keep":
            return True
    if "keep" not in crd_set or _predates_keep(crd_set, release):
        return None if "annotations" in crd_set and not release.values_complete else False
    if "keepUnless" in crd_set:
        is_dropped = is_on(crd_set["keepUnless"], release.values, release.values_complete)
        return None if is_dropped is None else not is_dropped
    return crd_set["keep"] is True or is_on(crd_set["keep"], release.values, release.values_complete)


def _predates_keep(crd_set: Mapping[str, Any], release: InstalledChart) -> bool:
    return _is_older(release.version, crd_set.get("keepSince", ""))


def _is_older(version: str, limit: str) -> bool:
    """Whether `version` is of an older series than `limit`. It may be a range in one series, such as 4.x or ~1.14.2."""
    series = minor_version(version.lstrip("~"))
    return series < _numbers(limit)[: len(series)]


def _keep_setting(crd_set: Mapping[str, Any], release: InstalledChart) -> str:
    if "keepUnless" in crd_set:
        return f"{crd_set['keepUnless']['value']}: false"
    if isinstance(crd_set.get("keep"), dict) and not _predates_keep(crd_set, release):
        return f"{crd_set['keep']['value']}: true"
    return f"{crd_set['annotations']}: {{{HELM_RESOURCE_POLICY}: keep}}" if "annotations" in crd_set else ""


def _has_version(crd_set: Mapping[str, Any], version: str) -> bool | None:
    if "since" not in crd_set and "before" not in crd_set:
        return True
    numbers = _numbers(version)
    if not numbers:
        return False if _is_older(version, crd_set.get("since", "")) else None
    return _numbers(crd_set.get("since", "")) <= numbers < _numbers(crd_set.get("before", "999999.0.0"))


def _is_checked_series_or_later(version: str, checked: str) -> bool:
    """CRDs grow, so one that is too large in the checked version may still fit in an earlier series."""
    ours, theirs = _numbers(version), _numbers(checked)
    length = 2 if theirs[:1] == (0,) else 1
    return bool(ours) and ours[:length] >= theirs[:length]


def _numbers(version: str) -> tuple[int, ...]:
    """The numbers of an exact version. Empty for a range."""
    return version_in_tag(version) or ()
