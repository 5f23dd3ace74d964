"""A values file of MetalLB's chart that no release refers to."""

from gitops_gen.importer.draft import RELEASE_NAME, SiteDraft
from gitops_gen.importer.helm_release import ImportedRelease, add_release
from gitops_gen.importer.inputs import ImportInputs
from gitops_gen.importer.located import Located
from gitops_gen.importer.values import Values
from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.helm_values.schema import VALUES
from gitops_gen.metallb.layers import NAME
from gitops_gen.yamlio.tree import copy_map

_METALLB_KEYS = ("configInline", "speaker", "frrk8s", "frr-k8s")
_HEADING = "USER-SUPPLIED VALUES"  # which `helm get values` prints first


def read(inputs: ImportInputs, draft: SiteDraft) -> None:
    if draft.release:  # the release has read its own values files, so any other is not in use
        return
    if documents := inputs.take(_is_values):
        values = Values(inputs, draft)
        for document in documents:
            values.add(Located(copy_map(document.data, _HEADING)))
        add_release(ImportedRelease(documents[0].span, values.tree), draft)
        draft.infer(RELEASE_NAME, Located(NAME), "a values file does not name its release; `helm list -A` does")


def _is_values(document: Resource) -> bool:
    """Whether the document holds the chart's values.

    Many charts have a key such as `controller`, so those count only in a file that is named for MetalLB.
    """
    keys = document.data.keys() - {_HEADING}
    if document.kind or not keys:
        return False
    if keys.intersection(_METALLB_KEYS):
        return True
    is_named = document.span is not None and NAME in document.span.source.name
    return is_named and keys <= VALUES["properties"].keys()
