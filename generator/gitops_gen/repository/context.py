"""What the readers of one cluster share: the files, and the objects that have been read so far."""

from gitops_gen.repository.builds.runner import Runner
from gitops_gen.repository.files import Files
from gitops_gen.repository.model import AppliedObject, Ref, list_at, text_at


class Context:
    def __init__(self, files: Files, runner: Runner, own_urls: set[str]) -> None:
        self.files = files
        self.runner = runner
        self.own_urls = set(own_urls)  # the addresses of this repository, as `repository_id` gives them
        self.own_sources: set[Ref] = set()  # the Flux sources that point at this repository
        self.source_folder: str | None = "."  # the folder that `own_sources` hold; None if it is not in this repository
        self.trees: dict[Ref, Files | None] = {}  # what each Flux source holds
        self.objects: dict[Ref, AppliedObject] = {}
        self.artifact_generators: dict[Ref, AppliedObject] = {}  # by the ExternalArtifact that each makes

    def add(self, applied: AppliedObject) -> None:
        self.objects[applied.ref] = applied
        for artifact in artifacts_of(applied):
            self.artifact_generators[artifact] = applied


def artifacts_of(applied: AppliedObject) -> list[Ref]:
    """The ExternalArtifacts that Flux makes for an ArtifactGenerator."""
    if applied.kind != "ArtifactGenerator":
        return []
    names = [text_at(artifact, "name") for artifact in list_at(applied.data, "spec", "artifacts")]
    return [Ref("ExternalArtifact", applied.namespace, name) for name in names]
