"""FRR as a top-of-rack router."""

import json
import subprocess

from e2e.lab.network import NODE_ADDRESSES
from e2e.lab.processes import Process, sandbox
from support.cluster import until

ROUTER_ASN = 65000
# How long a router that sends traffic keeps an entry that nobody confirms: the two timers below, and three probes.
ARP_CACHE_SECONDS = 6
NO_NEIGHBORS = "! frr-reload.py refuses an empty file.\n"
DAEMONS = ("zebra", "staticd", "bfdd", "bgpd")


def frr_command(bgp_port, daemons=DAEMONS):
    """Run FRR's daemons with /etc/frr/frr.conf, without leaving the process group."""
    script = ["chown -R frr:frr /etc/frr /run/frr"]
    for daemon in daemons:
        options = f"--bgp_port {bgp_port}" if daemon == "bgpd" else ""
        script.append(f"/usr/lib/frr/{daemon} --vty_port 0 --log stdout {options} &")
        script.append(f"until vtysh --daemon {daemon} --command 'show version' >/dev/null 2>&1; do sleep 0.1; done")
    script += ["vtysh --boot", "touch /run/frr/started", "wait"]
    return ["sh", "-c", "\n".join(script)]


class Router:
    """It has no neighbors until it is configured."""

    def __init__(self, address, network, folder, stack):
        self.address = address
        self.host = network.add_host(address)
        # Ask again within seconds, or the ARP cache would hide a layer 2 speaker that has stopped answering.
        self.host.sysctl("ipv4/neigh/eth0/base_reachable_time_ms", 1000)
        self.host.sysctl("ipv4/neigh/eth0/delay_first_probe_time", 1)

        self._settings, sockets = folder / f"router-{address}/etc", folder / f"router-{address}/run"
        self._settings.mkdir(parents=True)
        sockets.mkdir()
        (self._settings / "vtysh.conf").write_text("service integrated-vtysh-config\n")
        (self._settings / "frr.conf").write_text(NO_NEIGHBORS)
        self._sandbox = sandbox({"/etc/frr": self._settings, "/run/frr": sockets})
        with self.host.entered():
            process = Process([*self._sandbox, *frr_command(bgp_port=179)], folder / f"router-{address}.log")
        stack.callback(process.kill)
        until((sockets / "started").exists, f"the router; see {process.log}")

    @property
    def is_configured(self):
        return (self._settings / "frr.conf").read_text() != NO_NEIGHBORS

    def configure(self, configuration):
        """Replace the configuration, and start each session again, since a native speaker cannot resend its routes."""
        file = self._settings / "frr.conf"
        if file.read_text() == configuration:
            return
        file.write_text(configuration)
        reload = ["/usr/lib/frr/frr-reload.py", "--reload", "--stdout", "/etc/frr/frr.conf"]
        result = subprocess.run([*self._sandbox, *reload], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        subprocess.run([*self._sandbox, "vtysh", "--command", "clear bgp *"], capture_output=True)

    def neighbors(self):
        """The nodes for which it has a session configured."""
        return set(self._neighbors())

    def established(self):
        """The nodes that have a session."""
        return {node for node, neighbor in self._neighbors().items() if neighbor["bgpState"] == "Established"}

    def dropped_sessions(self):
        """How often each node's session has gone down."""
        return {node: neighbor["connectionsDropped"] for node, neighbor in self._neighbors().items()}

    def routes(self):
        """The prefixes that it has accepted, each with its number of paths."""
        return {prefix: len(paths) for prefix, paths in self._show("bgp ipv4 unicast").get("routes", {}).items()}

    def _show(self, what):
        command = [*self._sandbox, "vtysh", "--daemon", "bgpd", "--command", f"show {what} json"]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

    def _neighbors(self):
        neighbors = self._show("bgp neighbors")
        return {node: neighbors[address] for node, address in NODE_ADDRESSES.items() if address in neighbors}
