"""The gate's advice for a change of every session: one router in each commit, while the other carries the traffic."""

import pytest

from e2e.lab.lab import running_lab
from e2e.lab.network import SECOND_ROUTER_ADDRESS
from e2e.sites import PEER, site


@pytest.fixture
def lab(tmp_path_factory):
    """An empty cluster for each backend. The speakers decide the outcome, and Flux is the quickest engine."""
    with running_lab("flux", tmp_path_factory.mktemp("flux")) as started:
        yield started


@pytest.mark.parametrize(
    ("backend", "change"),
    [
        ("native", {"holdTime": "30s"}),
        ("native", {"myASN": 65002}),
        ("frr", {"localASN": 65002}),
        ("frr-k8s", {"peerASN": 65009}),
    ],
    ids=lambda value: "".join(value),
)
def test_it_loses_nothing(lab, backend, change):
    # By default FRR waits two minutes after a failed attempt to connect.
    defaults = {} if backend == "native" else {"connectTime": "2s"}
    peers = {"a": PEER, "b": {**PEER, "peerAddress": SECOND_ROUTER_ADDRESS}}
    lab.start_with(site(backend=backend, peers=peers, peerDefaults=defaults))
    routes = lab.router.routes()

    with lab.measure() as traffic:
        for name, router in zip(("a", "b"), lab.routers, strict=True):
            peers = {**peers, name: {**peers[name], **change}}
            step = site(backend=backend, peers=peers, peerDefaults=defaults)
            lab.deploy(step)
            lab.configure_routers(step)
            lab.wait_until(lambda router=router: router.routes() == routes, "the router to have its routes again")

    assert traffic.lost == 0
    assert traffic.changed_addresses == {}
