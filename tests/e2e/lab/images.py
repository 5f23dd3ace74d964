"""What runs in place of each container image."""

from dataclasses import dataclass
from pathlib import Path

from e2e.lab.processes import provided
from e2e.lab.router import DAEMONS, frr_command
from support import programs

# FRR's metrics and status exporters have no bearing on traffic.
SKIPPED_CONTAINERS = ("cp-metrics", "frr-metrics", "cp-frr-status", "frr-status")


@dataclass(frozen=True)
class Image:
    command: list  # with the container's arguments
    files: dict  # sources, by their path in the container
    root: Path | None = None  # its root file system, if it does not use this machine's programs


def image_for(container, folder):
    """`folder` takes files that have to be unpacked."""
    repository, _, tag = container["image"].rpartition(":")
    name = repository.rpartition("/")[2]
    command, arguments = container.get("command"), container.get("args", [])

    if name == "pause":
        return Image(["sleep", "infinity"], {})
    if name == "frr":
        if container["name"] == "frr":
            # As in the chart's `daemons` file, bgpd dials out and does not listen. FRR 10 also needs mgmtd.
            return Image(frr_command(bgp_port=0, daemons=("mgmtd", *DAEMONS)), {}, provided("frr"))
        return Image([*command, *arguments], {}, provided("frr"))

    if name == "frr-k8s":
        files = {f"/{program.name}": program for program in provided(f"frr-k8s/{tag.removeprefix('v')}").iterdir()}
        files["/frr-reloader.sh"] = _unpack_reloader("frr-k8s.git", f"{tag}:cmd/reloader", folder)
        return Image([*command, *arguments], files)

    assert name in ("controller", "speaker"), f"the lab has no program for the image {container['image']}"
    files = {f"/{name}": provided(f"metallb/{tag.removeprefix('v')}/{name}")}
    if command:
        # The init containers copy the reloader out of the speaker's image.
        files["/cp-tool"] = programs.find("cp")
        files["/frr-reloader.sh"] = _unpack_reloader("metallb.git", f"{tag}:frr-tools/reloader", folder)
    return Image([*(command or [f"/{name}"]), *arguments], files)


def _unpack_reloader(repository, tree, folder):
    script = folder / "frr-reloader.sh"
    script.write_text(programs.git("show", f"{tree}/frr-reloader.sh", cwd=provided(repository)))
    script.chmod(0o755)
    return script
