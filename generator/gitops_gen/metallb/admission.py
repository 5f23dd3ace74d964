"""Pick out MetalLB's objects, and validate each against the release's schema, as the API server would."""

from functools import cache

from gitops_gen.diagnostics.model import Code, Diagnostic
from gitops_gen.diagnostics.wording import closest, listing
from gitops_gen.kube.resource import UNKNOWN, Manifest, Resource
from gitops_gen.kube.schema import UNKNOWN_FIELD, Schema
from gitops_gen.kube.validation import (
    NOT_SERVED,
    admit,
    admit_by_definition,
    not_served,
    object_schema,
    with_unknown_spec,
)
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.releases import API_VERSIONS, FRR_K8S_GROUP, GROUP, LATEST, crd_kinds, is_known
from gitops_gen.metallb.schema import AGGREGATION_RANGE, LOCALPREF_RANGE, old_peer_schema, spec_schema
from gitops_gen.versions import Version
from gitops_gen.yamlio.tree import dig

UNVERIFIED = Code(
    "field-unverified",
    "hazard",
    "The release is newer than the built-in schema and its CRDs were not fetched, so a field or kind that the "
    "schema lacks may be new, or a typo.",
)
OLD_API = Code(
    "deprecated-api",
    "note",
    "An object uses BGPPeer v1beta1 or the AddressPool kind. A hazard on 0.14.0 to 0.14.2, which store an "
    "AddressPool and ignore it.",
)

OLD_PEER = "metallb.io/v1beta1"
# The API versions of each kind, the preferred one first.
_SERVED = {
    **{kind: [api_version] for kind, api_version in API_VERSIONS.items()},
    "BGPPeer": [API_VERSIONS["BGPPeer"], OLD_PEER],
    "AddressPool": ["metallb.io/v1beta1", "metallb.io/v1alpha1"],
}
_OPERATOR_KIND = "MetalLB"
_ENFORCED_BY_METALLB = (AGGREGATION_RANGE.name, LOCALPREF_RANGE.name)

# The object as the rules should see it, or None if it does not configure MetalLB, and the diagnostics.
_Admission = tuple[Resource | None, list[Diagnostic]]


def is_metallb(resource: Resource) -> bool:
    """Whether the resource is in MetalLB's API group, or has one of its kinds and a mistyped or missing `apiVersion`.

    The kind alone is not enough, as Calico has a BGPPeer too.
    """
    if resource.group == GROUP:
        return resource.kind != _OPERATOR_KIND
    if resource.kind not in _SERVED:
        return False
    if not resource.api_version:
        return "metadata" in resource.data
    return "metallb" in resource.api_version.lower() and resource.group != FRR_K8S_GROUP


def unreadable(kind: str) -> Resource:
    """A placeholder for objects that could not be read, so that no rule reports them as missing."""
    return Resource({"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": UNKNOWN, "spec": UNKNOWN})


def admit_all(configuration: Configuration) -> tuple[list[Resource], list[Diagnostic]]:
    """Validate the objects that configure MetalLB. In the result, every value has its proper type or is UNKNOWN."""
    crds = _fetched_crds(configuration)
    admitted: list[Resource] = []
    diagnostics: list[Diagnostic] = []
    for resource in filter(is_metallb, configuration.resources):
        checked, found = _admit(resource, configuration.version, crds)
        diagnostics += found
        if checked:
            admitted.append(checked)
    return admitted, diagnostics


def _fetched_crds(configuration: Configuration) -> dict[str, Manifest]:
    """MetalLB's CRDs by kind. They are used only for a release that the built-in schema does not cover."""
    if is_known(configuration.version):
        return {}
    own_crds = [crd for crd in configuration.definitions if dig(crd, "spec", "group") == GROUP]
    return {dig(crd, "spec", "names", "kind"): crd for crd in own_crds}


def _admit(resource: Resource, version: Version, crds: dict[str, Manifest]) -> _Admission:
    if resource.kind in crds:
        return _admit_by_crd(resource, version, crds[resource.kind])
    if resource.kind == "AddressPool" and version >= (0, 14):
        return _reject_address_pool(resource, version)
    if resource.kind not in _SERVED:
        return _reject_other_kind(resource, version, has_crds=bool(crds))
    return _admit_by_built_in_schema(resource, version)


def _admit_by_crd(resource: Resource, version: Version, crd: Manifest) -> _Admission:
    checked, diagnostics = admit_by_definition(resource, crd)
    if resource.kind not in _SERVED:
        return None, diagnostics
    # The CRD decides, except for the limits that only MetalLB's own code enforces.
    checked, from_built_in = admit(checked, _schema(resource.kind, version, is_old_peer=False))
    diagnostics += [diagnostic for diagnostic in from_built_in if diagnostic.code in _ENFORCED_BY_METALLB]
    return checked, diagnostics


def _admit_by_built_in_schema(resource: Resource, version: Version) -> _Admission:
    kind = resource.kind
    is_old_peer = kind == "BGPPeer" and resource.api_version == OLD_PEER
    schema = _schema(kind, version, is_old_peer=is_old_peer)
    checked, diagnostics = admit(resource, schema)
    if diagnostics and not is_known(version):
        diagnostics = _unknown_fields_as_hazards(diagnostics, resource, schema, version)

    if resource.api_version not in _SERVED[kind] and resource.data.get("apiVersion") is not UNKNOWN:
        preferred = _SERVED[kind][0]
        diagnostics.append(not_served(resource, [preferred]))
    if is_old_peer:
        diagnostics.append(_deprecated(resource, f"use `{API_VERSIONS[kind]}`"))
    elif kind == "AddressPool":
        diagnostics.append(_deprecated(resource, "use an IPAddressPool and an advertisement"))
    return checked, diagnostics


def _unknown_fields_as_hazards(
    diagnostics: list[Diagnostic], resource: Resource, schema: Schema, version: Version
) -> list[Diagnostic]:
    """Lower each unknown field in `spec` from an error to a hazard, as a later release may have added it."""
    _, outside_spec = admit(with_unknown_spec(resource), schema)
    result = []
    for diagnostic in diagnostics:
        if diagnostic.code == UNKNOWN_FIELD.name and diagnostic not in outside_spec:
            result.append(_unverified(diagnostic, version))
        else:
            result.append(diagnostic)
    return result


def _deprecated(resource: Resource, hint: str) -> Diagnostic:
    message = f"{resource.kind} `{resource.api_version}` is deprecated"
    return OLD_API.at(resource.at("apiVersion"), resource.name, message, hint)


def _reject_address_pool(resource: Resource, version: Version) -> _Admission:
    span = resource.at("kind")
    message = f"MetalLB {version} no longer reads the AddressPool kind"
    hint = "use an IPAddressPool and an advertisement; `gitops-gen import` converts it"
    if "AddressPool" in crd_kinds(version).values():  # the API server stores it, and MetalLB ignores it
        return None, [OLD_API.at(span, resource.name, message, hint, severity="hazard")]
    return unreadable("IPAddressPool"), [NOT_SERVED.at(span, resource.name, message, hint)]


def _reject_other_kind(resource: Resource, version: Version, has_crds: bool) -> _Admission:
    kind = resource.kind
    if not kind or kind in crd_kinds(LATEST).values():  # a status kind, which MetalLB writes itself
        return None, []
    intended = closest(kind, API_VERSIONS)
    hint = f"did you mean `{intended}`?" if intended else f"the kinds are {listing(API_VERSIONS)}"
    diagnostic = NOT_SERVED.at(resource.at("kind"), resource.name, f"unknown kind `{kind}`", hint)
    if not has_crds and not is_known(version):
        return None, [_unverified(diagnostic, version)]
    placeholder = unreadable(intended) if intended else None
    return placeholder, [diagnostic]


def _unverified(diagnostic: Diagnostic, version: Version) -> Diagnostic:
    message = f"{diagnostic.message} as of MetalLB {min(version, LATEST)}; whether {version} has it is not known"
    return UNVERIFIED.at(diagnostic.span, diagnostic.subject, message, diagnostic.hint)


@cache
def _schema(kind: str, version: Version, *, is_old_peer: bool) -> Schema:
    spec = old_peer_schema(version) if is_old_peer else spec_schema(kind, version)
    required = ["spec"] if kind in ("IPAddressPool", "AddressPool") else []
    return object_schema({"additionalProperties": False, "properties": {"spec": spec}, "required": required})
