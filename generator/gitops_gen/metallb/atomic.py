"""`metallb.atomic`: make a change of the configuration take effect all at once.

The controller and the speakers keep their last valid configuration while the current one is invalid. So two Community
objects that define the same alias hold back every change, until one of them is removed. The webhook would deny the
second Community, and any pools that overlap during the change, so the release turns the webhook off.
"""

from collections.abc import Iterator
from typing import Any

from gitops_gen.diagnostics.model import Code, Diagnostic, Span
from gitops_gen.kube.resource import UNKNOWN, Manifest
from gitops_gen.layers.model import Hold
from gitops_gen.metallb.releases import API_VERSIONS
from gitops_gen.site.model import Site
from gitops_gen.yamlio.tree import dig, locate

ATOMIC_CONFLICT = Code(
    "atomic-conflict",
    "error",
    "`metallb.atomic` has to turn MetalLB's webhook off. It cannot with `install: false`, or while a chart value keeps "
    "the webhook on.",
)
ATOMIC_UNUSED = Code(
    "atomic-unused", "note", "No pending change needs `metallb.atomic`, which keeps MetalLB's webhook off."
)

HOLD_NAME = "gitops-gen-hold"
SET_ATOMIC = "set `metallb.atomic: true` in this commit, so that the whole change takes effect at once"
WEBHOOK_OFF = {"controller": {"webhookMode": "disabled"}, "crds": {"validationFailurePolicy": "Ignore"}}


def is_atomic(site: Site) -> bool:
    return bool(site.get("metallb", "atomic"))


def can_be_atomic(site: Site) -> bool:
    return site.get("metallb", "install") is not False


def hold(namespace: str) -> Hold:
    # No advertisement uses the alias, so its value reaches no route.
    aliases = [{"name": HOLD_NAME, "value": "0:0"}]
    blocker_name = f"{HOLD_NAME}-active"
    return Hold(
        anchor=_community(HOLD_NAME, namespace, aliases),
        blocker=_community(blocker_name, namespace, aliases),
        lifted=_community(blocker_name, namespace, []),
    )


def check_setting(site: Site) -> Iterator[Diagnostic]:
    if not is_atomic(site):
        return
    span = site.at("metallb", "atomic")
    if not can_be_atomic(site):
        message = "`atomic` has to turn MetalLB's webhook off, and with `install: false` the release is not this site's"
        yield ATOMIC_CONFLICT.at(span, "install", message, "remove `atomic`")
    else:
        hint = (
            "once the last change is live, remove it to turn MetalLB's webhook on again; or keep it for later changes"
        )
        yield ATOMIC_UNUSED.at(span, site.name, "no pending change needs `atomic`", hint)


def check_webhook_is_off(values: dict[str, Any], span: Span | None) -> Iterator[Diagnostic]:
    """Report a value or a patch that turns the webhook back on. `values` are the chart values after patching."""
    for section, settings in WEBHOOK_OFF.items():
        for key, wanted in settings.items():
            if dig(values, section, key) not in (wanted, UNKNOWN):
                path = f"{section}.{key}"
                message = f"`atomic` needs the chart value `{path}` to be `{wanted}`"
                yield ATOMIC_CONFLICT.at(locate(values, section, key) or span, path, message, "remove this value")


def _community(name: str, namespace: str, aliases: list[dict[str, str]]) -> Manifest:
    return {
        "apiVersion": API_VERSIONS["Community"],
        "kind": "Community",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"communities": aliases},
    }
