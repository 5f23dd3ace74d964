"""Whatever the gate lets through must lose no probe, with the routers as they were."""

import json
import os
import random
from ipaddress import ip_network

import pytest

from e2e.lab.engines import ENGINES
from e2e.lab.lab import running_lab
from e2e.random_sites import can_be_made_to_work, edited, first_site

# For each backend. The speakers decide the outcome, so most go to the quickest engine.
CHANGES = {"flux": 35, "argocd": 8, "helmfile": 8}
SEED = os.environ.get("GITOPS_GEN_E2E_SEED", "0")
_SECTIONS = ("pools", "peers", "advertisements")


@pytest.fixture(params=ENGINES)
def lab(request, tmp_path_factory):
    """An empty cluster for each backend, as no single commit leads from one random site to another backend."""
    with running_lab(request.param, tmp_path_factory.mktemp(request.param)) as started:
        yield started


def next_change(lab, current, rng):
    """A site that `plan` passes with no `allow`."""
    while True:
        candidate = edited(current, rng)
        if all(candidate[section] == current[section] for section in _SECTIONS):
            continue
        plan = lab.plan(candidate)
        if all(item["severity"] == "note" for item in plan["diagnostics"]) and plan["sites"][0]["changes"]:
            return candidate


def make_every_path_work(lab, site):
    """The gate takes the committed paths to work, as the network team sees to that after each change."""
    lab.configure_routers(site)
    addresses = {str(ip_network(block)[1]) for pool in site["pools"].values() for block in pool["addresses"]}
    wanted = {f"at-{address.replace('.', '-')}": address for address in addresses}
    existing = lab.addresses()
    for name in existing.keys() - wanted.keys():
        lab.remove_service(name)
    for name in wanted.keys() - existing.keys():
        lab.add_service(name, {"metallb.io/loadBalancerIPs": wanted[name]})
    lab.wait_for_sessions()
    lab.wait_for_routes()
    lab.wait_until_reachable()


@pytest.mark.parametrize("backend", ["native", "frr", "frr-k8s"])
def test_no_address_goes_dark(lab, backend):
    rng = random.Random(f"{SEED}/{lab.target}/{backend}")
    current = first_site(backend)
    lab.configure_routers(current)
    lab.deploy(current)
    faults = []

    for _ in range(CHANGES[lab.target]):
        make_every_path_work(lab, current)
        candidate = next_change(lab, current, rng)

        with lab.measure() as traffic:
            lab.deploy(candidate)

        record = json.dumps({"traffic": str(traffic), "before": current, "after": candidate})
        with open(lab.folder / "changes.jsonl", "a") as log:
            print(record, file=log)
        if traffic.lost or traffic.changed_addresses:
            faults.append(record)
        if can_be_made_to_work(candidate):
            current = candidate
        else:
            lab.reset_to(current)

    assert not faults, "\n".join(faults)
