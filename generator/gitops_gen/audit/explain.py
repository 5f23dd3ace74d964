"""One diagnostic for each cause: the chain that makes it fatal, how much it blocks, and the smallest fix."""

from collections import Counter

from gitops_gen.audit import codes, owner_errors
from gitops_gen.audit.graph import Need
from gitops_gen.audit.inventory import KUSTOMIZE_GROUP, Inventory
from gitops_gen.audit.simulation import RootCause
from gitops_gen.diagnostics.model import Diagnostic, Label
from gitops_gen.diagnostics.wording import count
from gitops_gen.repository.model import APPLICATION, HELM_RELEASE, KUSTOMIZATION, Owner

_MISSING_CODES = {"namespace": codes.NAMESPACE_MISSING, "source": codes.SOURCE_MISSING}
_VERBS = {"dependsOn": "depends on", "wait": "has a health check on"}
_MOST_PLACES = 3
_PREINSTALLED_HINT = "if it is there before the engine starts, list it under `preinstalled` in .gitops-gen.yaml"


def explain(cause: RootCause, inventory: Inventory) -> Diagnostic:
    first = cause.needs[0]
    if cause.is_cycle:
        diagnostic = _cycle(cause.needs, inventory)
    elif first.prerequisite.error:
        diagnostic = first.prerequisite.error
    else:
        diagnostic = _missing(cause.needs, inventory)
    return diagnostic._replace(message=diagnostic.message + _blocked_clause(cause.blocked, first.owner))


def _blocked_clause(owners: list[Owner], failing: Owner) -> str:
    totals = Counter(owner.kind for owner in owners)
    parts = []
    for kind in (KUSTOMIZATION, APPLICATION, HELM_RELEASE):
        if totals[kind]:
            parts.append(count(totals[kind], f"other {kind}" if kind == failing.kind else kind))
    return f"; this blocks {' and '.join(parts)}" if parts else ""


def describe_need(need: Need) -> str:
    subject = need.prerequisite.subject
    return f"the CRD of {subject.kind} ({subject.name})" if need.reason == "crd" else str(subject)


def holder_of(provider: Owner) -> Owner:
    """The owner to name in a `dependsOn`. For a HelmRelease, that is the Kustomization that applies it."""
    return provider.parent if provider.kind == HELM_RELEASE and provider.parent else provider


def _missing(needs: list[Need], inventory: Inventory) -> Diagnostic:
    first, subject = needs[0], needs[0].prerequisite.subject
    others = [need for need in needs if need.owner is not first.owner]
    related = [Label(need.span, f"{need.owner.ref} needs it too") for need in others[:_MOST_PLACES]]
    if first.reason == "crd":
        return _switched_off(first, related, inventory) or _crd_missing(first, related, inventory)
    code = _MISSING_CODES.get(first.reason, codes.DEPENDENCY_MISSING)
    verb = _VERBS.get(first.reason, "needs")
    message = f"{first.owner.ref} {verb} {subject}, which nothing applies"
    hint = f"{_missing_hint(first, inventory)}\n{_PREINSTALLED_HINT}"
    name = f"{subject.kind}/{subject.qualified_name}"
    return code.at(first.span, name, message, hint, *related)


def _missing_hint(need: Need, inventory: Inventory) -> str:
    subject = need.prerequisite.subject
    lookalike = inventory.lookalike(subject)
    if lookalike and lookalike.name == subject.name:
        return f"it is in the namespace `{lookalike.namespace}`: add `namespace: {lookalike.namespace}` here"
    if lookalike and lookalike != need.owner.ref:
        return f"did you mean `{lookalike.name}`?"
    if need.reason != "namespace":
        return "correct the name, or list its file where the engine applies it"
    ways = {
        HELM_RELEASE: "set `install.createNamespace: true`",
        APPLICATION: "add `CreateNamespace=true` to `syncOptions`",
    }
    return ways.get(need.owner.kind, f"add the Namespace to {need.owner.ref}, or to one that it depends on")


def _crd_missing(need: Need, related: list[Label], inventory: Inventory) -> Diagnostic:
    crd = need.prerequisite.subject
    message = f"{need.owner.ref} needs {describe_need(need)}, which nothing applies"
    hint = f"it is in {inventory.unapplied_definition(crd)}: have that applied\n{_PREINSTALLED_HINT}"
    if crd.name == KUSTOMIZE_GROUP:
        message = f"{need.owner.ref} applies a kustomization as if it were a manifest"
        hint = "exclude the file, or drop the `directory` settings so that Kustomize builds the folder"
    return codes.CRD_MISSING.at(need.span, f"{crd.name}/{crd.kind}", message, hint, *related)


def _switched_off(need: Need, related: list[Label], inventory: Inventory) -> Diagnostic | None:
    crd = need.prerequisite.subject
    with_toggle = [chart for chart in inventory.charts_with(need.owner.destination, crd) if chart.crds.how_to_install]
    if not with_toggle:
        return None
    step, release, crds = with_toggle[0]
    message = f"{need.owner.ref} needs {describe_need(need)}, which the chart `{release.chart}` is set not to install"
    hint = f"in {step.owner.ref}, {crds.how_to_install}\n{_PREINSTALLED_HINT}"
    label = Label(step.owner.at("metadata", "name"), "the release")
    return codes.CRD_SWITCHED_OFF.at(need.span, f"{crd.name}/{crd.kind}", message, hint, label, *related)


def _cycle(needs: list[Need], inventory: Inventory) -> Diagnostic:
    """The diagnostic for a cycle, reported at its first need, which is the likeliest mistake."""
    first, provider = needs[0], _provider_of(needs, 0)
    links = [need for need in needs if need.reason != "sequence"]
    chain = []
    for index, need in enumerate(needs[1:], start=1):
        if need.reason != "sequence":
            chain.append(Label(need.span, _describe_link(need, _provider_of(needs, index))))
    subject = f"{owner_errors.subject_of(first.owner)}/{first.prerequisite.subject.qualified_name}"
    if first.reason == "crd":
        message = f"{_describe_link(first, provider)}, {_why_never(first.owner, provider, links)}"
        return codes.CRD_DEADLOCK.at(first.span, subject, message, _crd_fix(needs, provider, inventory), *chain)
    names = [need.owner.ref.name for need in links]
    message = f"{_describe_link(first, provider)}, in a cycle: {' -> '.join([*names, names[0]])}"
    if len(links) == 1 and first.reason == "dependsOn":
        message = f"{first.owner.ref} depends on itself"
    return codes.CYCLE.at(first.span, subject, message, _cycle_fix(needs, provider), *chain)


def _provider_of(cycle: list[Need], index: int) -> Owner:
    return cycle[(index + 1) % len(cycle)].owner


def _describe_link(need: Need, provider: Owner) -> str:
    owner = need.owner.ref
    if need.reason == "parent":
        return f"{owner} does not exist until {provider.ref} has been applied"
    if need.reason == "dependsOn":
        return f"{owner} depends on {provider.ref}"
    if need.reason == "wait":
        return f"{owner} waits for {provider.ref}"
    return f"{owner} needs {describe_need(need)} from {provider.ref}"


def _why_never(owner: Owner, provider: Owner, links: list[Need]) -> str:
    if provider is owner:
        return "whose operator creates it only once the same sync has run"
    if provider.parent is owner and len(links) == 2:
        return "which it applies in the same step: on an empty cluster neither is ever applied"
    return "which in turn waits for it: on an empty cluster neither is ever ready"


def _resources_waiting(need: Need, inventory: Inventory) -> str:
    """Name the resource, and count the others that need CRDs from the same provider: all of them have to move."""
    providers = {step.owner for step in need.prerequisite.providers}
    others = 0
    for applied in need.owner.objects:
        prerequisite = inventory.crd_of(applied, need.owner.destination)
        if (
            applied is not need.applied
            and prerequisite
            and {step.owner for step in prerequisite.providers} == providers
        ):
            others += 1
    first = str(need.applied.ref) if need.applied else "the resource"
    return f"{first} and {count(others, 'other resource')} with CRDs from there" if others else first


def _crd_fix(cycle: list[Need], provider: Owner, inventory: Inventory) -> str:
    first = cycle[0]
    resource = _resources_waiting(first, inventory)
    if first.owner.kind == APPLICATION:
        option = "`argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true`"
        return f"annotate {resource} with {option}, and with a `sync-wave` after all that {provider.ref} waits for"
    backwards = next((need for need in cycle if need.reason == "dependsOn"), None)
    holder = holder_of(provider)
    move = f"move {resource} to a new Kustomization, with `dependsOn: [{{name: {holder.ref.name}}}]`"
    if backwards:
        return (
            f"remove `{backwards.prerequisite.subject.name}` from the `dependsOn` of {backwards.owner.ref}; or {move}"
        )
    return move


def _cycle_fix(cycle: list[Need], provider: Owner) -> str:
    first = cycle[0]
    if first.reason == "dependsOn":
        waiting = next((need.owner for need in cycle if need.reason == "wait"), None)
        alternative = f", or stop {waiting.ref} from waiting for what it applies" if waiting else ""
        return f"remove `{provider.ref.name}` from this `dependsOn`{alternative}"
    if first.reason == "wait":
        return f"stop {first.owner.ref} from waiting for it"
    return f"apply {describe_need(first)} earlier: with {first.owner.ref}, or with its parent"
