"""One side of a change, as files: an output tree at the base commit, or the one that was just compiled."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from gitops_gen.kube.resource import Manifest
from gitops_gen.metallb.layers import CONFIG_FILES, KINDS_IN_APPLY_ORDER, NAME
from gitops_gen.output.lock import Lock
from gitops_gen.plan.base.commit import CONFIG_FOLDER, is_deployed
from gitops_gen.targets import find_target
from gitops_gen.targets.common.wiring import Wiring, WiringObject, of_kind, wiring_object
from gitops_gen.yamlio.read import display_name, parse_bytes


class Output:
    """An output tree. Files are parsed on demand, and one that cannot be parsed raises Refused."""

    def __init__(self, folder: Path, lock: Lock, read: Callable[[str], bytes | None]) -> None:
        self.folder = folder
        self.lock = lock
        self._read = read

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The content of each file that reaches the cluster, except the vendored CRDs."""
        return {name: self._read(name) or b"" for name in self.lock.files if is_deployed(name)}

    def parse(self, name: str, content: bytes | None = None) -> list[Any]:
        """The YAML documents of a file, or of `content` if only that part of the file is wanted."""
        return parse_bytes(self.files.get(name, b"") if content is None else content, display_name(self.folder / name))

    @property
    def copied_config(self) -> list[str]:
        """The files of the site's own `resources`."""
        return [name for name in self.lock.copies if name.startswith(CONFIG_FOLDER)]

    @property
    def generated_config(self) -> list[str]:
        """The files of MetalLB's objects, in the order in which Helmfile's hook applies them."""
        names = [CONFIG_FOLDER + CONFIG_FILES[kind] for kind in KINDS_IN_APPLY_ORDER]
        return [name for name in names if name in self.files]

    @property
    def wiring(self) -> Wiring:
        return find_target(self.lock.target).wiring

    @cached_property
    def wiring_files(self) -> dict[str, bytes]:
        """The files that hold the target's own objects, the Namespaces and the charts' values."""
        endings = tuple(f"/{ending}" for ending in (*self.wiring.files, "namespace.yaml"))
        return {
            name: content
            for name, content in self.files.items()
            if f"/{name}".endswith(endings) and name not in self.lock.copies
        }

    @cached_property
    def wiring_objects(self) -> list[WiringObject]:
        namespaces = map(wiring_object, of_kind(self._wiring_documents, "Namespace"))
        return [*self.wiring.objects(self._wiring_documents), *namespaces]

    def metallb_values(self) -> dict[str, Any]:
        """MetalLB's chart values. If something else installs MetalLB, only `announceFromControlPlane` is known."""
        if not self.lock.installs_metallb:
            return {"speaker": {"ignoreExcludeLB": True}} if self.lock.metallb.get("announceFromControlPlane") else {}
        chart = self.lock.releases[NAME].get("chart", NAME)
        values = self.wiring.values(self._wiring_documents, NAME, chart)
        return values if isinstance(values, dict) else {}

    @cached_property
    def _wiring_documents(self) -> dict[str, list[Manifest]]:
        return {name: self.parse(name) for name in self.wiring_files}
