"""Kubespray's variables for MetalLB's pods, as the site's settings and chart values."""

from gitops_gen.importer.draft import BACKEND, NAMESPACE, VALUES, VERSION, SiteDraft
from gitops_gen.importer.located import Located, at, key_at, list_of
from gitops_gen.metallb.releases import DEFAULT_NAMESPACE
from gitops_gen.versions import parse_version
from gitops_gen.yamlio.scalars import resolve
from gitops_gen.yamlio.tree import Map, copy_map, merge

_WORKLOADS = ("controller", "speaker")
# Each variable's default, which is the chart's too, and the values that it sets.
_SCALARS: dict[str, tuple[object, list[tuple[str, ...]]]] = {
    "metallb_speaker_enabled": (True, [("speaker", "enabled")]),
    "metallb_log_level": ("info", [(workload, "logLevel") for workload in _WORKLOADS]),
    "metallb_loadbalancer_class": (None, [("loadBalancerClass",)]),
    "metallb_port": (7472, [("prometheus", "metricsPort")]),
    "metallb_memberlist_port": (7946, [("speaker", "memberlist", "mlBindPort")]),
    **{f"metallb_{name}_image_repo": (None, [(name, "image", "repository")]) for name in _WORKLOADS},
}


def add_settings(variables: Map, draft: SiteDraft, is_flat: bool) -> list[str]:
    """Add the settings to the draft, and return the names of the variables that were read."""
    start = key_at(variables, "metallb_ip_range" if is_flat else "metallb_config")
    draft.before_0_14 = True
    draft.set(BACKEND, start.with_value("native"))
    draft.set(NAMESPACE, at(variables, "metallb_namespace").otherwise(start.with_value(DEFAULT_NAMESPACE)))
    stated = at(variables, "metallb_version")
    if version := parse_version(stated.text):
        draft.set(VERSION, stated.with_value(str(version)))
    else:
        runs = "0.12.1 or older" if is_flat else "0.13.9"
        draft.unresolved[VERSION] = (start.span, f"Kubespray installs MetalLB {runs}, which is too old for a site")
    for name, (default, paths) in _SCALARS.items():
        item = at(variables, name)
        value = resolve(item.value) if isinstance(item.value, str) else item.value
        if value == default:
            continue
        for path in paths:
            draft.set((*VALUES, *path), item.with_value(value))
    read = ["metallb_namespace", "metallb_version", *_SCALARS]
    for workload in _WORKLOADS:
        read += _add_scheduling(variables, workload, draft, is_flat)
    return read


def _add_scheduling(variables: Map, workload: str, draft: SiteDraft, is_flat: bool) -> list[str]:
    own = draft.map_at(variables, "metallb_config", workload)
    draft.leave_out_others(own, ("nodeselector", "tolerations"), "Kubespray's templates do not read that")
    selector_name, tolerations_name = f"metallb_{workload}_nodeselector", f"metallb_{workload}_tolerations"
    selector = merge(draft.map_at(variables, selector_name), draft.map_at(own, "nodeselector"))
    # The chart adds `kubernetes.io/os` by itself.
    draft.set((*VALUES, workload, "nodeSelector"), Located(copy_map(selector, "kubernetes.io/os")))
    reads_variable = is_flat or workload == "speaker"
    listed = draft.items_at(variables, tolerations_name) if reads_variable else []
    draft.set((*VALUES, workload, "tolerations"), Located(list_of([*listed, *draft.items_at(own, "tolerations")])))
    if workload == "speaker" and tolerations_name in variables:  # it replaces the toleration of control planes
        draft.set((*VALUES, workload, "tolerateMaster"), key_at(variables, tolerations_name).with_value(False))
    return [selector_name, tolerations_name] if reads_variable else [selector_name]
