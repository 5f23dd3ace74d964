"""How Argo CD itself is set up, as far as the repository shows it."""

import re
from typing import NamedTuple

from gitops_gen.audit.engines import ARGOCD
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import AppliedObject, Cluster
from gitops_gen.repository.search import in_inactive_folder, yaml_files_with

_PROJECT_REPOSITORY = re.compile(rb"^ +project: ", re.MULTILINE)


class ArgoSetup(NamedTuple):
    projects: dict[str, AppliedObject]  # by name, as all are in Argo CD's own namespace
    waits_for_applications: bool
    has_global_projects: bool
    has_project_repositories: bool  # a repository's Secret can add that repository to a project
    tracking_label: str  # empty unless Argo CD tracks an Application's objects by a label


def read_setup(files: Files, cluster: Cluster) -> ArgoSetup:
    """Read Argo CD's settings. They may be in a ConfigMap, a patch or a chart's values, so all YAML is searched."""
    projects = {}
    for owner, applied in cluster.objects():
        # Skip a project that is only guessed to be applied by hand: a guess must not cause an error.
        if applied.kind == "AppProject" and (owner.parent or applied.file in owner.inputs):
            projects[applied.name] = applied
    return ArgoSetup(
        projects=projects,
        waits_for_applications=any(_has_key(files, key) for key in ARGOCD.application_health_settings),
        has_global_projects=_has_key(files, "globalProjects:"),
        has_project_repositories=any(yaml_files_with(files, b"argocd.argoproj.io/secret-type", _PROJECT_REPOSITORY)),
        tracking_label=_tracking_label(files),
    )


def _tracking_label(files: Files) -> str:
    if _value_of(files, "application.resourceTrackingMethod") != "label":
        return ""
    return _value_of(files, "application.instanceLabelKey") or ARGOCD.default_tracking_label


def _value_of(files: Files, key: str) -> str:
    pattern = re.compile(rb"^ *%s: *[\"']?([\w./+-]+)" % re.escape(key.encode()), re.MULTILINE)
    for path in yaml_files_with(files, key.encode(), pattern):
        if not in_inactive_folder(path):
            return str(pattern.findall(files.read(path))[0].decode())
    return ""


def _has_key(files: Files, key: str) -> bool:
    pattern = re.compile(rb"^ *" + re.escape(key.encode()), re.MULTILINE)
    return any(not in_inactive_folder(path) for path in yaml_files_with(files, key.encode(), pattern))
