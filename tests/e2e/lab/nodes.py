"""The nodes, with a thread that does the work of their kubelets and of kube-proxy.

Kubernetes' own controllers and scheduler make the pods, so rollouts follow the real Deployment and DaemonSet.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

from e2e.lab.network import NODE_ADDRESSES, POD_ADDRESSES
from e2e.lab.pods import Pod

_POLL_SECONDS = 0.25


def node_labels(name):
    return {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name}


def service_addresses(cluster):
    """The address of each LoadBalancer Service, by name; None while it has none."""
    addresses = {}
    for service in cluster.items("/api/v1/services", fieldSelector="spec.type=LoadBalancer"):
        ingress = service["status"]["loadBalancer"].get("ingress")
        addresses[service["metadata"]["name"]] = ingress[0]["ip"] if ingress else None
    return addresses


class Nodes:
    def __init__(self, cluster, network, folder, stack):
        self._cluster, self._network, self._folder = cluster, network, folder
        self._hosts = {name: self._add_node(name, address) for name, address in NODE_ADDRESSES.items()}
        self._free_addresses = iter(POD_ADDRESSES)
        self._pods = {}  # by UID
        self._served_addresses = set()
        self._stopping = threading.Event()
        executor = stack.enter_context(ThreadPoolExecutor(max_workers=1))
        self._loop = executor.submit(self._run)
        stack.callback(self._stopping.set)

    def check(self):
        """Raise the error that ended the thread, if one has."""
        if self._loop.done():
            self._loop.result()

    def containers(self, name):
        """The started containers of this name, such as `speaker`. frr-k8s's pods have a `controller` too."""
        return [pod.containers[name] for pod in list(self._pods.values()) if name in pod.containers]

    def _add_node(self, name, address):
        host = self._network.add_host(address)
        # kube-proxy's strictARP. Without it the kernel answers ARP for Service addresses, in MetalLB's place.
        host.sysctl("ipv4/conf/all/arp_ignore", 1)
        host.sysctl("ipv4/conf/all/arp_announce", 2)
        node = {
            "metadata": {"name": name, "labels": node_labels(name)},
            "status": {
                "allocatable": {"cpu": "8", "memory": "8Gi", "pods": "100"},
                "addresses": [{"type": "InternalIP", "address": address}],
            },
        }
        self._cluster.api.post("/api/v1/nodes", json=node).raise_for_status()
        return host

    def _run(self):
        try:
            while not self._stopping.wait(_POLL_SECONDS):
                self._sync_pods()
                self._sync_service_addresses()
        finally:
            for pod in self._pods.values():
                for container in pod.containers.values():
                    container.process.kill()

    def _sync_pods(self):
        wanted = {}
        for manifest in self._cluster.items("/api/v1/pods", fieldSelector="spec.nodeName!="):
            if "deletionTimestamp" not in manifest["metadata"]:
                wanted[manifest["metadata"]["uid"]] = manifest
            else:
                self._finish_deletion(manifest)

        # Old pods stop before new ones start, as two speakers on one node need the same ports.
        for uid in self._pods.keys() - wanted.keys():
            self._pods.pop(uid).stop()
        for uid, manifest in wanted.items():
            if uid not in self._pods:
                self._pods[uid] = self._new_pod(manifest)
            self._pods[uid].sync()

    def _finish_deletion(self, manifest):
        metadata = manifest["metadata"]
        if pod := self._pods.pop(metadata["uid"], None):
            pod.stop()
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        self._cluster.api.delete(path, params={"gracePeriodSeconds": 0})

    def _new_pod(self, manifest):
        node = self._hosts[manifest["spec"]["nodeName"]]
        host = node if manifest["spec"].get("hostNetwork") else self._network.add_host(next(self._free_addresses))
        return Pod(self._cluster, manifest, node, host, self._folder / "pods")

    def _sync_service_addresses(self):
        """Every node answers on an address for as long as a Service has it."""
        addresses = set(service_addresses(self._cluster).values()) - {None}
        commands = [f"route add local {address} dev lo" for address in addresses - self._served_addresses]
        commands += [f"route del local {address} dev lo" for address in self._served_addresses - addresses]
        if commands:
            for host in self._hosts.values():
                host.ip(*commands)
        self._served_addresses = addresses
