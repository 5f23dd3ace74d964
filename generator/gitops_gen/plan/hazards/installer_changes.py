"""The hazards of handing a release over to something else, or of taking one over."""

from collections.abc import Iterator

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.metallb.layers import NAME
from gitops_gen.plan.base.transition import Transition
from gitops_gen.targets import find_target

RELEASE_REMOVED = Code(
    "release-removed",
    "hazard",
    "`metallb.install` is turned off, or a component loses its `chart`. The release is pruned, or is left running with "
    "nothing to manage it.",
)
RELEASE_ADDED = Code(
    "release-added",
    "hazard",
    "`metallb.install` is turned on where something else installed MetalLB. The two would fight over the same objects, "
    "or run two sets of speakers.",
)
METALLB_REMOVED = Code(
    "metallb-removed",
    "hazard",
    "The site loses its `metallb` section, and so every pool. They are pruned, or left with nothing to manage them.",
)


def check_installer_changes(transition: Transition) -> Iterator[Diagnostic]:
    old, new = transition.old_lock, transition.new_lock
    if transition.removes_metallb:
        yield _metallb_removed(transition)
    elif old.installs_metallb and not new.installs_metallb:
        yield _install_turned_off(transition)
    elif old.metallb and new.installs_metallb and not old.installs_metallb:
        yield _install_turned_on(transition)
    for name in transition.site.get("components", default={}):
        if name in old.releases and name not in new.releases:
            yield _chart_removed(transition, name)


def _metallb_removed(transition: Transition) -> Diagnostic:
    site = transition.site
    leaving = "MetalLB and all of its pools" if transition.old_lock.installs_metallb else "all of MetalLB's pools"
    message = f"the site no longer has `metallb`, so {leaving} leave the output, and every load balancer may go down"
    retire = find_target(transition.old_lock.target).advice.retire
    hint = (
        "restore `metallb`; or, if something else is to manage them, in this order:\n"
        f"1. {retire}\n"
        "2. have the new owner apply the same objects\n"
        "3. commit this change"
    )
    return METALLB_REMOVED.at(site.at(), NAME, message, hint)


def _install_turned_off(transition: Transition) -> Diagnostic:
    message = "the site stops installing MetalLB, and if its release is pruned, every load balancer goes down"
    hint = f"keep `install: true`; or {_handover_steps(transition, NAME)}"
    if last_step := find_target(transition.old_lock.target).advice.after_handover:
        hint += f"\n4. {last_step}"
    return RELEASE_REMOVED.at(transition.site.at(NAME, "install"), NAME, message, hint)


def _chart_removed(transition: Transition, name: str) -> Diagnostic:
    message = f"`{name}` loses its `chart`, so its release may be uninstalled while its CRDs or resources stay"
    hint = f"keep `chart`; or {_handover_steps(transition, name)}"
    return RELEASE_REMOVED.at(transition.site.at("components", name, key=True), name, message, hint)


def _handover_steps(transition: Transition, component: str) -> str:
    release = transition.old_lock.releases[component]
    advice = find_target(transition.old_lock.target).advice
    first_step = advice.keep_release.format(component=component)
    if transition.old_lock.target != transition.new_lock.target:
        first_step = advice.retire
    return (
        "hand the release over in this order:\n"
        f"1. {first_step}\n"
        "2. commit this change, and check that the pods still run\n"
        f"3. have the new installer take over the release `{release['name']}` in `{release['namespace']}`. If it "
        "gives the workloads other names, use a maintenance window, and delete the old ones as it starts"
    )


def _install_turned_on(transition: Transition) -> Diagnostic:
    message = "the site starts to install MetalLB, which something else has installed, so the two would fight"
    hint = (
        "keep `install: false`; or take MetalLB over in this order:\n"
        "1. stop the present installer so that it deletes nothing\n"
        "2. allow this hazard, render, and run `gitops-gen adopt`, which compares the site with what runs\n"
        "3. push the change only once `gitops-gen adopt --apply` has succeeded"
    )
    return RELEASE_ADDED.at(transition.site.at(NAME, "install"), NAME, message, hint)
