"""The lab, as tests see it: commit a site, wait for the engine, and measure what that did to traffic."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from e2e.lab.engines import ENGINES
from e2e.lab.metallb import MetalLB
from e2e.lab.network import CONTROL_PLANE_ADDRESS, NODE_ADDRESSES, ROUTER_ADDRESS, SECOND_ROUTER_ADDRESS, Network
from e2e.lab.nodes import Nodes, node_labels, service_addresses
from e2e.lab.processes import provided
from e2e.lab.router import NO_NEIGHBORS, Router
from e2e.lab.sources import CHARTS_URL, REPOSITORY_URL, serve_sources
from e2e.lab.traffic import measured, prober
from support import programs
from support.cluster import Cluster, ControlPlane

_TIMEOUT_SECONDS = 600
# Longer than the three seconds for which a speaker collects changes before it hands them to FRR.
_QUIET_SECONDS = 4
_SERVICES = "/api/v1/namespaces/default/services"
_ENDPOINT_SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"


@contextmanager
def running_lab(target, folder):
    """An empty cluster with one engine. Until the block ends, this thread too is on the lab's network and no other."""
    with ExitStack() as stack:
        yield Lab(target, folder, stack)


class Lab:
    def __init__(self, target, folder, stack):
        self.target, self.folder = target, folder
        self.repository = folder / "infra"
        self.environment = self._private_environment()
        self.measurements = []
        self._commit = None
        self._filled = {}  # the addresses as `fill_pools` left them

        network = Network(stack)
        stack.enter_context(network.control_plane.entered())
        plane = ControlPlane(folder, stack, CONTROL_PLANE_ADDRESS, runs_pods=True)
        plane.start_controllers("endpointslice")
        self.cluster = Cluster(plane, folder / "kubeconfig")
        self.routers = [Router(address, network, folder, stack) for address in (ROUTER_ADDRESS, SECOND_ROUTER_ADDRESS)]
        self.router = self.routers[0]
        self.metallb = MetalLB(self.cluster)
        self.nodes = Nodes(self.cluster, network, folder, stack)

        programs.git("init", "--quiet", "--initial-branch=main", self.repository)
        serve_sources(self.repository, folder / "charts", stack)
        self.engine = ENGINES[target](self, stack)

    # Sites

    def plan(self, site):
        """`gitops-gen plan --format json`, for the step from the last commit to `site`."""
        self._write_site(site)
        result = self.gitops_gen("plan", "site.yaml", "--format=json", check=False)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def render(self, site, allow_hazards=False):
        """With `allow_hazards`, each hazard that stops the first attempt is put under `allow`."""
        self._write_site(site)
        result = self.gitops_gen("render", "site.yaml", "--format=json", check=not allow_hazards)
        if result.returncode == 0:
            return
        assert result.stdout, result.stderr
        allow = dict(site.get("allow", {}))
        for diagnostic in json.loads(result.stdout)["diagnostics"]:
            if diagnostic["severity"] == "hazard":
                allow[f"{diagnostic['code']}/{diagnostic['subject']}"] = "under test"
        self.render({**site, "allow": allow})

    def commit(self, site, allow_hazards=False):
        """Render, commit and tell the engine. It returns before the engine has done anything."""
        self.render(site, allow_hazards)
        programs.commit(cwd=self.repository)
        self._push()

    def revert(self):
        programs.git("revert", "--no-commit", "HEAD", cwd=self.repository)
        programs.commit(cwd=self.repository)
        self._push()

    def deploy(self, site, allow_hazards=False):
        """Commit, and wait until the change has taken effect."""
        self.commit(site, allow_hazards)
        self.wait_for_engine()
        self.wait_until_quiet()

    def configure_routers(self, site):
        """Load what `gitops-gen routers` prints for the site. Nothing else changes a router, not even `deploy()`."""
        self._write_site(site)
        addresses = {peer.get("peerAddress") for peer in site["peers"].values()}
        for router in self.routers:
            configuration = NO_NEIGHBORS
            if router.address in addresses:
                configuration = self.gitops_gen(
                    "routers", "site.yaml", "--router", router.address, "--format=frr"
                ).stdout
            router.configure(configuration)

    def reset_to(self, site):
        """Get to this site from whichever is deployed, at any cost to traffic."""
        plan = self.plan(site)
        if plan["sites"][0]["status"] == "unchanged":
            return
        codes = {item["code"] for item in plan["diagnostics"]}
        if "apply-refused" in codes:
            self.deploy({**site, "metallb": {**site["metallb"], "atomic": True}}, allow_hazards=True)
        self.deploy(site, allow_hazards=True)

    def start_with(self, site, services=5):
        """Whatever pools the last test left, end with this site, routers that fit it, and Services that answer."""
        self.configure_routers(site)
        self.reset_to(site)
        addresses = self.addresses()
        if len(addresses) != services or addresses != self._filled:
            self.fill_pools(services)
        self.wait_for_sessions()
        self.wait_for_routes()
        self.wait_until_reachable()

    def gitops_gen(self, *arguments, check=True):
        command = [sys.executable, "-m", "gitops_gen", *arguments]
        result = subprocess.run(command, cwd=self.repository, env=self.environment, capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    # Waiting

    def wait_until(self, condition, what):
        """`what` describes the condition. It may be a function, which is called on a timeout."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not condition():
            self.nodes.check()
            if time.monotonic() > deadline:
                description = what() if callable(what) else what
                raise TimeoutError(f"waited in vain for {description}; the logs are in {self.folder}")
            time.sleep(0.5)

    def pending(self):
        """What the engine has yet to do for the last commit."""
        return self.engine.pending(self._commit)

    def wait_for_engine(self):
        # One look reads the engine's objects one after another, so it can miss work that passes between them.
        self.wait_until(lambda: not self.pending() and not self.pending(), self.pending)

    def wait_until_quiet(self):
        """MetalLB has no status that says "applied", but it logs every change that it handles."""
        last_activity = time.monotonic()

        def is_quiet():
            nonlocal last_activity
            if self._has_reconciled():
                last_activity = time.monotonic()
            return time.monotonic() - last_activity > _QUIET_SECONDS and not self._is_reloading()

        self.wait_until(is_quiet, "MetalLB to settle")

    def wait_for_sessions(self):
        for router in self.routers:
            self.wait_until(lambda router=router: router.established() == router.neighbors(), "every BGP session")

    def wait_for_routes(self):
        """Until the routers' tables have stopped changing."""
        before, now = None, [router.routes() for router in self.routers]
        while before != now:
            time.sleep(2)
            before, now = now, [router.routes() for router in self.routers]

    def wait_until_reachable(self):
        self.wait_until(self._is_reachable, lambda: f"an answer from every Service: {self.addresses()}")

    # Services and traffic

    def addresses(self):
        return service_addresses(self.cluster)

    def add_service(self, name, annotations=None):
        """A LoadBalancer Service with a ready endpoint. MetalLB announces no other."""
        service = {
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]},
        }
        self.cluster.api.post(_SERVICES, json=service).raise_for_status()
        endpoints = {
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": ["10.244.0.1"], "nodeName": "worker-1", "conditions": {"ready": True}}],
        }
        self.cluster.api.post(_ENDPOINT_SLICES, json=endpoints).raise_for_status()

    def remove_service(self, name):
        self.cluster.api.delete(f"{_SERVICES}/{name}").raise_for_status()
        self.cluster.api.delete(f"{_ENDPOINT_SLICES}/{name}")

    def fill_pools(self, count=5):
        """Replace the Services by `count` new ones, and wait until they answer.

        The lowest address is left free, as in a pool that has been in use. Without such a hole, Services that lose
        their addresses may get the same ones back by chance.
        """
        for name in self.addresses():
            self.remove_service(name)
        names = [f"service-{number}" for number in range(count)]
        for group in (["retired"], names):
            for name in group:
                self.add_service(name)
            self.wait_until(lambda: all(self.addresses().values()), "an address for each Service")
        self.remove_service("retired")
        self._filled = self.addresses()
        self.wait_until_quiet()
        self.wait_until_reachable()

    @contextmanager
    def measure(self, label=""):
        """Probe the addresses that the Services have now. The Traffic is filled in when the block ends.

        End the block with `deploy()` or `wait_until_quiet()`, or the last effects of a change are missed.
        """
        with measured(self.routers, self.addresses, label) as traffic:
            yield traffic
        self.measurements.append(traffic)

    # Crashes. The kubelet restarts a container by itself; for the engine, see `engine.kill()` and `engine.restart()`.

    def kill_controller(self):
        containers = self.nodes.containers("controller")
        assert containers, "no controller is running"
        for container in containers:
            container.process.kill()

    def kill_speaker(self, node):
        (speaker,) = [item for item in self.nodes.containers("speaker") if item.pod.node_name == node]
        speaker.process.kill()

    def _push(self):
        self._commit = programs.git("rev-parse", "HEAD", cwd=self.repository).strip()
        self.engine.sync()

    def _private_environment(self):
        for name in ("home", "tmp"):
            (self.folder / name).mkdir()
        git_settings = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
        return {
            **git_settings,
            "PATH": programs.SEARCH_PATH,
            "HOME": str(self.folder / "home"),
            "TMPDIR": str(self.folder / "tmp"),
            "KUBECONFIG": str(self.folder / "kubeconfig"),
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "1",
        }

    def _write_site(self, site):
        """Add what ties the site to this lab."""
        sources = {}
        if site["metallb"].get("install", True):
            sources = {"chartRepo": CHARTS_URL, "gitRepo": str(provided("metallb.git"))}
        if site["metallb"]["backend"] == "frr-k8s":
            sources["frrK8sGitRepo"] = str(provided("frr-k8s.git"))
        nodes = {
            name: {"addresses": [address], "labels": node_labels(name)} for name, address in NODE_ADDRESSES.items()
        }
        complete = {
            "name": "lab",
            "target": self.target,
            "repo": {"url": REPOSITORY_URL, "revision": "main"},
            "nodes": nodes,
            **site,
            "metallb": {**sources, **site["metallb"]},
        }
        (self.repository / "site.yaml").write_text(json.dumps(complete, indent=2))

    def _is_reachable(self):
        addresses = self.addresses().values()
        if not all(addresses):
            return False
        with prober(self.routers, addresses) as probes:
            time.sleep(0.2)
        return not probes.lost

    def _has_reconciled(self):
        """Since the last call. Other lines don't count: a speaker that its router turns away logs without end."""
        containers = [*self.nodes.containers("controller"), *self.nodes.containers("speaker")]
        return b"reconcile" in b"".join(container.read_new_log() for container in containers)

    def _is_reloading(self):
        """On the `frr` backend: a speaker has written a configuration, and its reloader has yet to report on it."""
        for reloader in self.nodes.containers("reloader"):
            configuration = reloader.pod.volumes / "reloader/frr.conf"
            report = reloader.pod.volumes / "reloader/.status"
            if not configuration.exists():
                continue
            if not report.exists() or report.stat().st_mtime < configuration.stat().st_mtime:
                return True
        return False
