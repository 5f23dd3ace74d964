"""The `adopt` command: read the cluster, print the steps of the handover, and carry them out on request."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from gitops_gen.adopt import workloads
from gitops_gen.adopt.backup import Backups, default_folder
from gitops_gen.adopt.desired import DesiredState, desired_state
from gitops_gen.adopt.differences import differences
from gitops_gen.adopt.install import Installer
from gitops_gen.adopt.kubectl import LiveCluster
from gitops_gen.adopt.live import LiveState, read_live_state
from gitops_gen.adopt.ownership import previous_owners
from gitops_gen.adopt.preflight import preflight
from gitops_gen.adopt.steps import HandoverStep, must_run_helm, plan_steps
from gitops_gen.adopt.unset_fields import has_unset_fields
from gitops_gen.assets import render_template
from gitops_gen.compiler.build import Build, build_site
from gitops_gen.diagnostics.errors import EnvironmentFailure, Refused, UsageFailure
from gitops_gen.diagnostics.model import Code, blocks
from gitops_gen.diagnostics.wording import count, listing
from gitops_gen.metallb.atomic import is_atomic
from gitops_gen.report.console import say, show
from gitops_gen.site.allow import apply_allow
from gitops_gen.site.model import Site
from gitops_gen.targets import find_target
from gitops_gen.versions import Version

OBJECT_LOST = Code(
    "adopt-object-lost", "error", "An object that was live before the handover is gone, or has another UID."
)


class AdoptOptions(NamedTuple):
    apply: bool
    context: str | None
    kubeconfig: Path | None
    backup_dir: Path | None
    timeout: int  # in seconds


def adopt(path: Path, options: AdoptOptions) -> int:
    """Run the command, and return its exit status."""
    build = _build(path)
    site = build.site
    backup_folder = _backup_folder(site, options)
    desired = desired_state(build)
    cluster = _connect(site, options)
    live = read_live_state(cluster, desired)
    facts = _template_values(live, desired, cluster)

    diagnostics, _ = apply_allow(site, preflight(live, desired, must_run_helm(live, desired)))
    if diagnostics:
        _print_template("report", **facts, steps=[], stopped=True)
        show(diagnostics)
        say("Nothing was changed.")
        return 1

    backups = Backups(backup_folder, live)
    with tempfile.TemporaryDirectory() as scratch:
        installer = Installer(cluster, desired, Path(scratch))
        steps = plan_steps(live, desired, installer, options.timeout)
        _print_template("report", **facts, steps=steps, stopped=False)
        has_work = bool(steps) or backups.has_unverified_run
        if has_work and options.apply:
            print(f"\nBacked up to {backups.save(live)}", flush=True)
            _run_steps(steps)
            _verify(backups, cluster, site)
    _print_template("next", **facts, pending=has_work and not options.apply)
    return 0


def _build(path: Path) -> Build:
    build = build_site(path)
    diagnostics, _ = apply_allow(build.site, build.diagnostics)
    if blocks(diagnostics):
        raise Refused(*diagnostics)
    assert build.lock
    if not build.lock.installs_metallb:
        hint = (
            "let the target apply the output, which takes over the objects of the same names; "
            "first stop whatever applies them now from pruning them"
        )
        raise UsageFailure(f"`adopt` takes over MetalLB's release, and {build.site.name} does not install one", hint)
    if is_atomic(build.site):
        hint = "remove it until the handover is complete"
        raise UsageFailure("a handover may restart the speakers, which `metallb.atomic` does not allow", hint)
    return build


def _backup_folder(site: Site, options: AdoptOptions) -> Path:
    folder = (options.backup_dir or default_folder()).resolve()
    if folder.is_relative_to(site.output):
        raise UsageFailure("a backup holds passwords, and the output is committed", "choose another --backup-dir")
    return folder


def _connect(site: Site, options: AdoptOptions) -> LiveCluster:
    context = options.context or find_target(site.target).ownership.kube_context(site) or None
    return LiveCluster(context, options.kubeconfig)


def _run_steps(steps: list[HandoverStep]) -> None:
    for number, step in enumerate(steps, 1):
        try:
            step.run()
        except EnvironmentFailure as failure:
            hint = failure.hint or "fix that and run the same command again; do not roll back or uninstall"
            raise EnvironmentFailure(f"step {number} failed: {failure.message}", hint) from None
        print(f"Step {number} of {len(steps)} is done.", flush=True)


def _verify(backups: Backups, cluster: LiveCluster, site: Site) -> None:
    result = backups.verify(cluster)
    if result.lost:
        message = f"{listing(result.lost)} did not survive the handover"
        hint = f"restore with `kubectl create --filename`, from crds.json and then config.json in {result.backup}"
        raise Refused(OBJECT_LOST.at(site.at("metallb"), site.name, message, hint))
    print(f"Verified: {count(result.checked, 'object')} kept the same UID.")


def _print_template(name: str, **values: object) -> None:
    print(render_template(f"adopt/{name}.txt.j2", **values), end="", flush=True)


def _template_values(live: LiveState, desired: DesiredState, cluster: LiveCluster) -> dict[str, object]:
    speakers = [*live.workloads_of("speaker"), *live.raw_pods("speaker")]
    return {
        "context": cluster.context,
        "case": live.case,
        "running": _running_version(live),
        "backend": workloads.backend(speakers[0]) if speakers else "",
        "version": str(desired.configuration.version),
        "namespace": desired.namespace,
        "release": desired.release.name,
        "target": desired.target.title,
        "differences": differences(live, desired) if live.case != "empty" else [],
        "missing_secrets": sorted(desired.external_password_secrets.difference(live.secret_names)),
        "has_raw_speakers": bool(live.raw_speakers),
        "has_unset_fields": has_unset_fields(live, desired),
        "previous_owners": previous_owners(live, desired),
        "sync_upgrades_release": live.case == "helm" and not must_run_helm(live, desired),
    }


def _running_version(live: LiveState) -> Version | None:
    # After an interrupted run, the speakers' pods may be all that is left.
    for resource in (*live.workloads, *live.raw_pods("speaker")):
        if version := workloads.version(resource):
            return version
    return None
