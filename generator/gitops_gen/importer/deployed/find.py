"""Find the one cluster that the named folders belong to, and read it."""

import re
from collections.abc import Iterator

from gitops_gen.audit.settings import read_settings
from gitops_gen.diagnostics.errors import EnvironmentFailure, UsageFailure
from gitops_gen.diagnostics.wording import listing
from gitops_gen.importer.deployed.by_hand import applied_by_hand
from gitops_gen.importer.deployed.model import Deployment
from gitops_gen.importer.deployed.scope import INDEX_FILES, Scope
from gitops_gen.importer.draft import ASSUMED, LEFT_OUT, TARGET, SiteDraft
from gitops_gen.importer.located import Located
from gitops_gen.repository.builds.model import BuildJob
from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import Files, is_within, join, on_disk
from gitops_gen.repository.model import APPLICATION, KUSTOMIZATION, BuildFailure
from gitops_gen.repository.read import read_repository, site_outputs
from gitops_gen.yamlio.read import display_name

_TARGETS = {KUSTOMIZATION: "flux", APPLICATION: "argocd"}
_VENDORED_CHART = re.compile(
    r"(?P<parent>.*)/charts/(?P<copy>metallb(?:-v?[0-9][^/]*)?)(?:(?<=\.tgz)|(?:/metallb)?/templates/speaker\.yaml)"
)


class _LenientRunner(Runner):
    """Fails the builds, not the run, if Kustomize or Helm is missing. The files are then imported as written."""

    missing_program: EnvironmentFailure | None = None

    def run(self, builds: list[BuildJob]) -> None:
        for program in ("kustomize", "helm"):
            chosen = [build for build in builds if build.program == program]
            try:
                super().run(chosen)
            except EnvironmentFailure as failure:
                self.missing_program = failure
                for build in chosen:
                    build.fail(BuildFailure(failure.message))


def find_deployment(scope: Scope, draft: SiteDraft) -> Deployment | None:
    """The deployment that the named folders belong to. None if they hold a site's output, or only unbuilt files."""
    files, runner = _without_vendored_chart(on_disk(scope.top)), _LenientRunner()
    generated = Scope(scope.top, site_outputs(files))
    if any(map(generated.holds, scope.folders)):
        return None  # a site's own output needs no build
    clusters = list(_cluster_deployments(files, runner))
    _infer_target(clusters, draft)
    if found := _in_scope(clusters, scope):
        return _only_one(found, draft)
    if failure := runner.missing_program:
        message = f"what the repository's Kustomizations and Applications set is left out: {failure.message}"
        draft.report(LEFT_OUT, None, message, f"{failure.hint}; then import again", severity="hazard")
    found = applied_by_hand(files, scope, runner)
    return _only_one(found, draft) if found else None


def _in_scope(clusters: list[Deployment], scope: Scope) -> list[Deployment]:
    """The clusters whose root is in the named folders, or else those that get some of their MetalLB from there."""
    running = [cluster for cluster in clusters if cluster.appliers]
    starting = [cluster for cluster in running if cluster.starts_in(scope)]
    return starting or [cluster for cluster in running if any(map(scope.holds, cluster.own_paths()))]


def _without_vendored_chart(files: Files) -> Files:
    """Hide copies of MetalLB's chart, so that a build yields the release and its values, not its workloads."""
    copies = []
    for path in files.paths:
        match = _VENDORED_CHART.fullmatch(f"./{path}")
        if match and any(files.is_file(join(match["parent"], name)) for name in INDEX_FILES):
            copies.append(join(match["parent"], f"charts/{match['copy']}"))
    return files.without(lambda path: any(is_within(path, copy) for copy in copies))


def _cluster_deployments(files: Files, runner: Runner) -> Iterator[Deployment]:
    outputs = site_outputs(files)
    for cluster in read_repository(files, runner, named_roots=read_settings(files).roots).clusters:
        if cluster.root in outputs:
            continue
        # One Argo CD or Flux may deploy to several clusters. What is applied by hand may be for any of them.
        owners = cluster.declared_owners
        for destination in dict.fromkeys(owner.destination for owner in owners):
            there = [owner for owner in owners if owner.destination == destination]
            yield Deployment(cluster.root, [cluster.bootstrap, *there], files, cluster.owners)


def _infer_target(clusters: list[Deployment], draft: SiteDraft) -> None:
    kinds = {owner.kind for cluster in clusters for owner in cluster.owners} & _TARGETS.keys()
    if len(kinds) == 1:
        kind = kinds.pop()
        draft.infer(TARGET, Located(_TARGETS[kind]), f"the repository deploys its other folders with {kind}s")


def _only_one(deployments: list[Deployment], draft: SiteDraft) -> Deployment:
    first = deployments[0]
    if len(deployments) == 1:
        return first
    names = [_name_of(deployment) for deployment in deployments]
    if any(_content(deployment) != _content(first) for deployment in deployments):
        message = f"these files are deployed differently by {listing(names)}, and a site is one cluster"
        raise UsageFailure(message, "name the folder that only one of them reads, or name the files themselves")
    message = f"{listing(names)} deploy these files alike; the other settings are those of `{names[0]}`"
    draft.report(ASSUMED, None, message, "name another cluster's folder to import that one")
    return first


def _name_of(deployment: Deployment) -> str:
    root, destination = display_name(deployment.files.top / deployment.root), deployment.owners[-1].destination
    return f"{root} ({destination})" if destination else root


def _content(deployment: Deployment) -> list[str]:
    """A deployment's content, for comparison. Variables from a ConfigMap are not filled in, as a site keeps them."""
    objects = [applied.built for _, applied in deployment.objects]
    releases = [release for owner, release in deployment.releases if "values" not in owner.spec]
    inline_variables = [owner.spec.get("postBuild") for owner in deployment.appliers]
    return sorted(map(repr, [*objects, *releases, *inline_variables]))
