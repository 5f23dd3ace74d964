"""One pod, run from its spec: init containers, arguments, environment, volumes, readiness probes and restarts."""

import http.client
import re
import socket
import ssl
import time
from datetime import UTC, datetime

from e2e.lab.images import SKIPPED_CONTAINERS, image_for
from e2e.lab.processes import Process, sandbox
from e2e.lab.volumes import api_server_environment, update_volumes
from support.cluster import until

_RESTART_SECONDS = 2  # A kubelet's back-off starts at 10 seconds and grows.
_GRACE_SECONDS = 2  # The least that a kubelet gives, even to a pod that asks for none.
_VOLUME_REFRESH_SECONDS = 1
_PROBE_TIMEOUT_SECONDS = 10  # Longer than the chart's, so that a busy machine does not make a pod unready.


class Container:
    def __init__(self, pod, spec):
        self.pod, self.spec = pod, spec
        self.log = pod.folder / f"{spec['name']}.log"
        self.process = None
        self._log_position = 0
        self._started_at = 0
        self._exited_at = None
        self._ready = False

    def start(self):
        image = image_for(self.spec, self.pod.folder)
        mounts = dict(image.files)
        for mount in self.spec.get("volumeMounts", []):
            mounts[mount["mountPath"]] = self.pod.volumes / mount["name"]
        environment = self._environment()
        command = [_with_variables(str(word), environment) for word in image.command]
        with self.pod.host.entered():
            self.process = Process([*sandbox(mounts, image.root), *command], self.log, env=environment)
        self._started_at = time.monotonic()
        self._exited_at = None
        self._ready = False

    def read_new_log(self):
        with open(self.log, "rb") as log:
            log.seek(self._log_position)
            text = log.read()
        self._log_position += len(text)
        return text

    def restart_if_exited(self):
        if self.process.exit_status() is None:
            return
        if self._exited_at is None:
            self._exited_at = time.monotonic()
            self.process.kill()
        if time.monotonic() - self._exited_at >= _RESTART_SECONDS:
            self.start()

    def is_ready(self):
        """A container that has passed its probe stays ready until it exits."""
        if self.process.exit_status() is not None:
            return False
        probe = self.spec.get("readinessProbe")
        if probe is None:
            return True
        # The delay is what gives one speaker time to announce before a rollout stops the next.
        if not self._ready and time.monotonic() - self._started_at >= probe.get("initialDelaySeconds", 0):
            self._ready = self._passes(probe)
        return self._ready

    def _passes(self, probe):
        action = probe.get("httpGet") or probe["tcpSocket"]
        named_ports = {port.get("name"): port["containerPort"] for port in self.spec.get("ports", [])}
        port = named_ports.get(action["port"], action["port"])
        address = action.get("host", self.pod.host.address)
        try:
            with self.pod.node.entered():
                if "tcpSocket" in probe:
                    socket.create_connection((address, port), _PROBE_TIMEOUT_SECONDS).close()
                    return True
                return _http_status(address, port, action) < 400
        except OSError:
            return False

    def _environment(self):
        fields = {
            "metadata.name": self.pod.name,
            "metadata.namespace": self.pod.manifest["metadata"]["namespace"],
            "spec.nodeName": self.pod.node_name,
            "status.hostIP": self.pod.node.address,
            "status.podIP": self.pod.host.address,
        }
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **api_server_environment(self.pod.cluster)}
        for variable in self.spec.get("env", []):
            if "valueFrom" in variable:
                environment[variable["name"]] = fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            else:
                environment[variable["name"]] = variable.get("value", "")
        return environment


def _with_variables(word, environment):
    """Kubernetes expands `$(NAME)` in a container's command and arguments."""
    return re.sub(r"\$\((\w+)\)", lambda match: environment.get(match[1], match[0]), word)


def _http_status(address, port, action):
    if action.get("scheme") == "HTTPS":
        # A kubelet does not verify a pod's certificate.
        context = ssl.create_default_context()
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection(address, port, timeout=_PROBE_TIMEOUT_SECONDS, context=context)
    else:
        connection = http.client.HTTPConnection(address, port, timeout=_PROBE_TIMEOUT_SECONDS)
    try:
        connection.request("GET", action["path"])
        return connection.getresponse().status
    finally:
        connection.close()


class Pod:
    """`host` is the pod's own network namespace, or its node's."""

    def __init__(self, cluster, manifest, node, host, folder):
        self.cluster, self.manifest, self.node, self.host = cluster, manifest, node, host
        self.name = manifest["metadata"]["name"]
        self.node_name = manifest["spec"]["nodeName"]
        self.path = f"/api/v1/namespaces/{manifest['metadata']['namespace']}/pods/{self.name}"
        self.folder = folder / self.name
        self.volumes = self.folder / "volumes"
        self.containers = {}  # by name; empty until the pod starts
        self._volumes_updated_at = 0
        self._reported_ready = None

    def sync(self):
        """Start the pod once its volumes exist, keep it running, and report whether it is ready."""
        if time.monotonic() - self._volumes_updated_at >= _VOLUME_REFRESH_SECONDS:
            has_volumes = update_volumes(self.cluster, self.manifest, self.volumes)
            self._volumes_updated_at = time.monotonic()
            if has_volumes and not self.containers:
                self._start()
        if not self.containers:
            return
        self._report(all(container.is_ready() for container in self.containers.values()))
        for container in self.containers.values():
            container.restart_if_exited()

    def stop(self):
        for container in self.containers.values():
            container.process.terminate(_GRACE_SECONDS)

    def _start(self):
        for container in self._containers_in("initContainers"):
            container.start()
            until(lambda process=container.process: process.exit_status() is not None, "an init container")
            assert container.process.exit_status() == 0, container.process.log_tail()
        for container in self._containers_in("containers"):
            container.start()
            self.containers[container.spec["name"]] = container

    def _containers_in(self, key):
        specs = self.manifest["spec"].get(key, [])
        return [Container(self, spec) for spec in specs if spec["name"] not in SKIPPED_CONTAINERS]

    def _report(self, ready):
        if ready == self._reported_ready:
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        status = {
            "phase": "Running",
            "hostIP": self.node.address,
            "podIP": self.host.address,
            "podIPs": [{"ip": self.host.address}],
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": now}],
        }
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.cluster.api.patch(f"{self.path}/status", json={"status": status}, headers=headers)
        if response.status_code != 404:  # The pod may have been deleted meanwhile.
            response.raise_for_status()
        self._reported_ready = ready
