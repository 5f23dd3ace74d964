"""The hazards of changing what deploys a site, from where, or as which release."""

from collections.abc import Iterator, Mapping

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.metallb.layers import NAME
from gitops_gen.output.lock import Lock
from gitops_gen.plan.base.change import Change
from gitops_gen.plan.base.state import PEER
from gitops_gen.plan.base.transition import Transition
from gitops_gen.plan.hazards.installer_changes import check_installer_changes
from gitops_gen.plan.hazards.removed_sites import MOVED
from gitops_gen.site.sections import component_sections
from gitops_gen.targets import find_target
from gitops_gen.versions import is_older
from gitops_gen.yamlio.read import display_name

TARGET = Code("target-changed", "hazard", "Another target takes over, and the old one may prune what it had applied.")
BACKEND = Code("backend-changed", "hazard", "Every speaker is replaced, and every BGP session drops.")
NAMESPACE = Code("namespace-changed", "hazard", "A release cannot move: it is uninstalled, or a second one fights it.")
RELEASE_NAME = Code(
    "release-renamed", "hazard", "A release cannot be renamed: it is uninstalled, or a second one fights it."
)
CHART_NAME = Code(
    "chart-renamed", "hazard", "A release gets a chart of another name, so Flux uninstalls it and installs it again."
)
DOWNGRADE = Code(
    "downgrade",
    "hazard",
    "A component goes to an older version, whose CRDs may lack fields or versions that are in use.",
)
CLUSTER = Code(
    "cluster-changed", "hazard", "The site goes to another cluster. The old one keeps announcing the same addresses."
)

CURRENT_CONTEXT = "current-context"  # where output that names no cluster goes


def check_release_changes(transition: Transition) -> Iterator[Diagnostic]:
    old, new = transition.old_lock, transition.new_lock
    if old.target != new.target:
        yield _target_changed(transition)
    yield from _check_destination(transition)
    yield from check_installer_changes(transition)
    yield from _check_configured_namespace(transition)
    for name in new.releases:
        if name in old.releases:
            yield from check_release(transition, name, old.releases[name], new.releases[name])
    yield from _check_renamed_components(transition)
    for name, (before, after) in changed_versions(transition).items():
        yield from check_downgrade(transition, name, before, after)


def _target_changed(transition: Transition) -> Diagnostic:
    old, new = transition.old_lock, transition.new_lock
    old_target, new_target = find_target(old.target), find_target(new.target)
    message = f"{old_target.title} runs this site, and {new_target.title} would take over"
    hint = (
        f"keep `target: {old.target}`; or first {old_target.advice.retire}\n"
        "then commit this change alone, as the new target prunes nothing that the old one applied"
    )
    if new.installs_metallb:
        hint += "\nthen follow `gitops-gen adopt`"
    return TARGET.at(transition.site.at("target"), new.target, message, hint)


def _check_destination(transition: Transition) -> Iterator[Diagnostic]:
    site, old, new = transition.site, transition.old_lock, transition.new_lock
    if transition.changes_cluster:
        span = site.at(*find_target(new.target).cluster_setting)
        message = f"the site moves from the cluster `{old.cluster}` to `{new.cluster or CURRENT_CONTEXT}`"
        hint = "unless that is the same cluster by another name, "
        if old.metallb:
            hint += "first stop the old one announcing these addresses"
        else:
            hint += "what runs on the old one stays there with nothing to manage it"
        yield CLUSTER.at(span, new.cluster or CURRENT_CONTEXT, message, hint)
    if transition.has_moved and transition.commit:
        before, after = display_name(transition.origin), display_name(site.output)
        hint = (
            f"keep the folder; or in the same commit point whatever applies {before} at {after}\n"
            "delete the old folder only once the cluster reads the new one"
        )
        subject = transition.commit.relative(transition.origin)
        yield MOVED.at(site.at("output"), subject, f"the output moves from {before} to {after}", hint)


def _check_configured_namespace(transition: Transition) -> Iterator[Diagnostic]:
    """Report a new namespace if something else installs MetalLB on either side. `check_release` covers the rest."""
    old, new = transition.old_lock.metallb, transition.new_lock.metallb
    if not (old and new) or transition.keeps_metallb_release or old["namespace"] == new["namespace"]:
        return
    message = (
        f"MetalLB's objects move from the namespace `{old['namespace']}` to `{new['namespace']}`, "
        "and a MetalLB reads only those in its own"
    )
    hint = (
        f"keep `namespace: {old['namespace']}`; or first copy the peers' Secrets to `{new['namespace']}`, "
        "and move MetalLB itself along with this commit\n"
        "every order has an outage, so use a maintenance window"
    )
    yield NAMESPACE.at(transition.at_setting(NAME, "namespace"), f"{NAME}/{new['namespace']}", message, hint)


def check_downgrade(change: Change, name: str, before: str, after: str) -> Iterator[Diagnostic]:
    if is_older(after, before):
        message = f"`{name}` goes back from {before} to {after}, and its CRDs with it"
        hint = (
            f"stay on {before}; or first stop using what {after} lacks, and wait until that is live\n"
            "the API server rejects a CRD that drops a version which it has stored"
        )
        yield DOWNGRADE.at(change.at_setting(name, "version"), f"{name}/{after}", message, hint)


def changed_versions(transition: Transition) -> dict[str, tuple[str, str]]:
    """The old and the new version of each component that the site now deploys in another version."""
    old, new = _deployed_versions(transition.old_lock), _deployed_versions(transition.new_lock)
    if transition.old_lock.metallb:
        old[NAME] = transition.old_lock.metallb["version"]  # whoever installed it
    changed = {}
    for name in component_sections(transition.site):
        if name in old and name in new and old[name] != new[name]:
            changed[name] = old[name], new[name]
    return changed


def _deployed_versions(lock: Lock) -> dict[str, str]:
    """Each component's version: that of its chart, or else the tag of its CRDs."""
    tags = {name: str(source["tag"]) for name, source in lock.sources.items() if "tag" in source}
    return tags | {name: release["version"] for name, release in lock.releases.items()}


def _check_renamed_components(transition: Transition) -> Iterator[Diagnostic]:
    """Compare a new component's release with that of a removed component which had the same chart."""
    old, new = transition.old_lock.releases, transition.new_lock.releases
    gone = {release.get("chart"): release for name, release in old.items() if name not in new}
    for name, release in new.items():
        if name not in old and release["chart"] in gone:
            yield from check_release(transition, name, gone[release["chart"]], release)


def check_release(change: Change, name: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Diagnostic]:
    effect_of_outage = "nothing is announced" if name == NAME else "it does not run"
    advice = change.advice
    outage = f"every order has an outage in which {effect_of_outage}: {advice.reinstall}"
    if old["namespace"] != new["namespace"]:
        message = f"`{name}` moves from the namespace `{old['namespace']}` to `{new['namespace']}`"
        hint = f"keep `namespace: {old['namespace']}`; or first copy its Secrets there\n{outage}"
        if advice.after_namespace_change:
            hint += f"\n{advice.after_namespace_change}"
        yield NAMESPACE.at(change.at_setting(name, "namespace"), f"{name}/{new['namespace']}", message, hint)
    if old["name"] != new["name"]:
        message = f"the Helm release `{old['name']}` becomes `{new['name']}`"
        hint = f"keep `releaseName: {old['name']}`\n{outage}"
        yield RELEASE_NAME.at(change.at_setting(name, "releaseName"), f"{name}/{new['name']}", message, hint)
    if change.reinstalls_renamed_chart and old.get("chart", new["chart"]) != new["chart"]:
        message = f"the chart of `{name}` changes from `{old['chart']}` to `{new['chart']}`"
        hint = f"keep the chart's name\n{outage}"
        yield CHART_NAME.at(change.at_setting(name, "chart"), f"{name}/{new['chart']}", message, hint)
    before, after = change.old.settings.backend, change.new.settings.backend
    if name == NAME and before != after:
        effect = "its BGP sessions drop" if change.old.of(PEER) else "its L2 addresses fail over"
        message = f"the backend changes from {before} to {after}: as each node's speaker is replaced, {effect}"
        hint = (
            f"keep the {before} backend; or change it in a commit of its own, in a maintenance window\n"
            "every order has that outage on each node, so check that the other nodes can carry its traffic"
        )
        yield BACKEND.at(change.at_setting(name, "backend"), after, message, hint)
