"""A Helm release of MetalLB, whichever tool describes it: what it runs, and which of its values the site keeps."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitops_gen.diagnostics.errors import Refused
from gitops_gen.diagnostics.model import Label, Span
from gitops_gen.importer.draft import (
    BACKEND,
    CONFLICT,
    CONVERTED,
    FROM_CONTROL_PLANE,
    LEFT_OUT,
    NAMESPACE,
    RELEASE_NAME,
    VALUES,
    VERSION,
    SiteDraft,
)
from gitops_gen.importer.inputs import embedded
from gitops_gen.importer.located import NOTHING, Located, at, without
from gitops_gen.importer.readers import legacy
from gitops_gen.importer.readers.manifests import add_nested
from gitops_gen.importer.variables import with_defaults
from gitops_gen.layers.component import chart_folder
from gitops_gen.metallb.layers import DEFAULT_CHART_REPO, NAME
from gitops_gen.metallb.releases import LATEST
from gitops_gen.metallb.upstream import BackendValues, is_third_party_chart
from gitops_gen.versions import Version, parse_version, version_in_tag
from gitops_gen.yamlio.tree import Map, dig

_FRR, _FRR_K8S = ("speaker", "frr", "enabled"), ("frrk8s", "enabled")
_SET_BY_SITE = {
    ("crds", "enabled"): "the CRD layer owns the CRDs",
    ("frr-k8s", "crds", "enabled"): "the CRD layer owns the CRDs",
    _FRR: "`metallb.backend` sets it",
    _FRR_K8S: "`metallb.backend` sets it",
    ("speaker", "ignoreExcludeLB"): "`metallb.announceFromControlPlane` sets it",
    ("existingConfigMap",): "MetalLB reads no ConfigMap any more, so import that one too",
}
_WORKLOADS = ("speaker", "controller")


class ImportedRelease(NamedTuple):
    span: Span | None
    values: Map
    version: Located = NOTHING
    repo: Located = NOTHING  # a URL, or the name of a repository that the input does not define
    name: Located = NOTHING
    namespace: Located = NOTHING
    unread: Sequence[Located] = ()  # sources of values that are not in the input


def add_release(release: ImportedRelease, draft: SiteDraft) -> None:
    if draft.release:
        message = "the input installs MetalLB twice"
        hint = "a site is one cluster: import the files of each on their own"
        other = Label(draft.release, "first here")
        raise Refused(CONFLICT.at(release.span, "import", message, hint, other, severity="error"))
    draft.release = release.span
    draft.set(NAMESPACE, release.namespace)
    draft.set(RELEASE_NAME, release.name)
    values = without(release.values, "configInline")
    legacy.convert(embedded(at(release.values, "configInline")), draft)
    stated = with_defaults(release.version.as_written(), draft)
    if not draft.leaves_installer:
        _report_unread_values(release, draft)
    if is_third_party_chart(release.repo.text, stated.text):
        _add_third_party_chart(release, values, draft)
        return
    _add_version(release, stated, values, draft)
    _add_backend(release, _running_version(stated, draft), draft)
    draft.set(FROM_CONTROL_PLANE, at(values, "speaker", "ignoreExcludeLB"))
    if not draft.leaves_installer:
        _add_repo(release.repo, draft)
        _add_values(values, draft)


def _report_unread_values(release: ImportedRelease, draft: SiteDraft) -> None:
    for source in release.unread:
        message = "these values are left out: they are secret, a template, or not in the input"
        hint = "add those that are not secret under `metallb.values`; `helm get values` lists them"
        draft.report(LEFT_OUT, source.span, message, hint, severity="hazard")


def _add_values(values: Map, draft: SiteDraft) -> None:
    for path, reason in _SET_BY_SITE.items():
        stated = at(values, *path)
        if stated.value not in (None, ""):
            draft.report(CONVERTED, stated.span, f"`{'.'.join(path)}` is taken out of the values: {reason}")
        values = without(values, *path)
    draft.set(VALUES, Located(_without_pinned_images(values, draft)))


def _add_version(release: ImportedRelease, stated: Located, values: Map, draft: SiteDraft) -> None:
    if chart := parse_version(stated.text.partition("+")[0]):
        draft.set(VERSION, stated.with_value(str(chart)))
    elif image := _image_version(values):
        draft.set(VERSION, image)
    else:
        cause = f"the chart's version `{stated.text}` is not one release" if stated.text else "the chart has no version"
        draft.unresolved[VERSION] = (stated.span or release.span, cause)


def _add_repo(repo: Located, draft: SiteDraft) -> None:
    if "://" in repo.text:
        url = chart_folder(repo.text, NAME)
        if url not in (DEFAULT_CHART_REPO, "https://metallb.universe.tf"):
            draft.set(("metallb", "chartRepo"), repo.with_value(url))
    elif repo.text:
        reason = f"the input gives no chart repository's URL for `{repo.text}`"
        draft.infer(("metallb", "chartRepo"), repo.with_value(DEFAULT_CHART_REPO), reason)


def _add_third_party_chart(release: ImportedRelease, values: Map, draft: SiteDraft) -> None:
    if image := _image_version(values):
        draft.set(VERSION, image)
    else:
        draft.unresolved[VERSION] = (release.version.span or release.span, "this chart's version is not MetalLB's")
    frr = at(values, *_FRR)
    if isinstance(frr.value, bool):
        draft.set(BACKEND, frr.with_value("frr" if frr.value else "native"))
    elif frr.value is None and not release.unread:
        draft.infer(BACKEND, release.version.with_value("native"), "the values of this chart do not turn FRR on")
    if add_nested(at(values, "extraDeploy"), draft):
        values = without(values, "extraDeploy")
    if draft.leaves_installer:
        return
    message = "this is not MetalLB's own chart, which the site deploys in its place"
    hint = "its workloads will be replaced; `gitops-gen adopt` shows what differs"
    draft.report(CONVERTED, release.repo.span or release.version.span, message, hint, severity="hazard")
    hint = "set their counterparts under `metallb.values`"
    draft.leave_out(values, list(values), "MetalLB's own chart has other values", hint, "hazard")


def _image_version(values: Map) -> Located | None:
    for workload in _WORKLOADS:
        tag = at(values, workload, "image", "tag")
        if version := version_in_tag(tag.text):
            return tag.with_value(str(version))
    return None


def _running_version(stated: Located, draft: SiteDraft) -> Version:
    """The MetalLB version that runs today. Its defaults decide the backend, even if --metallb names a later one."""
    if version := parse_version(draft.settings.get(VERSION, NOTHING).text):
        return version
    asked = draft.options.version or LATEST
    series = re.match(r"[~^]?v?0\.([0-9]{1,6})\b", stated.text)
    if series and int(series[1]) != asked.minor:
        return Version(0, int(series[1]), 99)  # a range resolves to the last patch of its series
    return min(asked, Version(0, 12, 1)) if draft.before_0_14 else asked


def _add_backend(release: ImportedRelease, version: Version, draft: SiteDraft) -> None:
    frr = with_defaults(at(release.values, *_FRR), draft)
    frr_k8s = with_defaults(at(release.values, *_FRR_K8S), draft)
    external = dig(release.values, "frrk8s", "external") is True
    enabled = BackendValues(frr.value, external or frr_k8s.value).with_defaults(version)
    stated = frr.otherwise(frr_k8s)
    toggles = (frr.value, frr_k8s.value)
    if not (isinstance(enabled.frr, bool) and isinstance(enabled.frr_k8s, bool)):
        draft.unresolved[BACKEND] = (stated.span, "the values' backend setting is neither true nor false")
    elif enabled.frr and enabled.frr_k8s:
        reason = f"the chart of MetalLB {version} rejects these values: two backends are on"
        draft.unresolved[BACKEND] = (stated.span, reason)
    elif release.unread and None in toggles and True not in toggles:
        reason = "these values may choose the backend, and could not be read"
        draft.unresolved[BACKEND] = (release.unread[0].span, reason)
    elif stated.value is None and not external:
        backend = release.version.with_value(enabled.backend)
        draft.infer(BACKEND, backend, "that is the default of the chart that runs")
    else:
        draft.set(BACKEND, stated.with_value(enabled.backend))


def _without_pinned_images(values: Any, draft: SiteDraft) -> Any:
    """The values without the image tags that `metallb.version` replaces. Left in, they would hold back an upgrade."""
    wanted = draft.options.version or parse_version(draft.settings.get(VERSION, NOTHING).text)
    for workload in _WORKLOADS:
        image, tag = dig(values, workload, "image"), at(values, workload, "image", "tag")
        pinned = parse_version(tag.text)
        if pinned and (pinned == wanted or draft.options.version):
            # The images moved from Docker Hub to quay.io.
            moved = pinned != wanted and image.get("repository") == f"metallb/{workload}"
            keys = ["repository", "tag"] if moved else ["tag"]
            draft.leave_out(image, keys, "`metallb.version` chooses the image")
            for key in keys:
                values = without(values, workload, "image", key)
        elif tag.text:
            message = f"the {workload} keeps this image, whatever `metallb.version` says"
            draft.report(CONFLICT, tag.span, message, "remove the tag to have one pin", severity="note")
    return values
