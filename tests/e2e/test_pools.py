"""A first install, and changes of pools, on each engine."""

import time

import pytest

from e2e.lab.network import NODE_ADDRESSES, SECOND_ROUTER_ADDRESS
from e2e.lab.router import ARP_CACHE_SECONDS
from e2e.sites import BGP_POOL, L2_POOL, PEER, SPARE_POOL, site

POOLS = {"bgp": BGP_POOL, "l2": L2_POOL}


def test_a_first_install_announces_a_waiting_service(lab):
    """This test comes first, while the module's lab is empty."""
    assert not lab.nodes.containers("controller")
    lab.add_service("waiting")
    lab.configure_routers(site())

    lab.deploy(site())
    lab.wait_until_reachable()
    lab.wait_for_sessions()
    with lab.measure() as traffic:
        lab.deploy(site())

    assert lab.addresses() == {"waiting": "192.0.2.0"}
    assert lab.router.established() == set(NODE_ADDRESSES)
    assert traffic.lost == 0
    assert traffic.session_resets == {}


@pytest.mark.parametrize("protocol", POOLS)
def test_adding_a_pool_loses_nothing(lab, protocol):
    lab.start_with(site(pools={protocol: POOLS[protocol]}))

    with lab.measure() as traffic:
        lab.deploy(site(pools={protocol: POOLS[protocol], "spare": SPARE_POOL}))

    assert traffic.lost == 0
    assert traffic.changed_addresses == {}
    assert traffic.session_resets == {}


def test_a_layer_2_pool_goes_dark_without_its_advertisement(lab):
    """The Services keep their addresses, so this shows that the speakers answer ARP, and not the nodes' kernels."""
    lab.start_with(site(pools={"l2": L2_POOL, "spare": SPARE_POOL}))

    with lab.measure() as traffic:
        lab.deploy(site(pools={"l2": {**L2_POOL, "advertise": "none"}, "spare": SPARE_POOL}), allow_hazards=True)
        time.sleep(2 * ARP_CACHE_SECONDS)

    assert traffic.lost_by_service.keys() == lab.addresses().keys()
    assert traffic.changed_addresses == {}


def test_a_change_survives_a_crash_of_the_engine_the_controller_and_one_speaker(lab):
    lab.start_with(site(pools={"bgp": BGP_POOL}))

    with lab.measure() as traffic:
        lab.commit(site(pools={"bgp": BGP_POOL, "spare": SPARE_POOL}))
        lab.engine.kill()
        lab.kill_controller()
        lab.kill_speaker("worker-1")
        lab.wait_until(lambda: lab.router.established() == {"worker-2"}, "the session to drop")
        lab.wait_until(lambda: lab.router.established() == set(NODE_ADDRESSES), "the speaker to come back")
        lab.engine.restart()
        lab.wait_for_engine()
        lab.wait_until_quiet()

    assert lab.cluster.get("/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools/spare")
    assert traffic.lost == 0
    assert traffic.changed_addresses == {}
    assert traffic.session_resets == {"worker-1": 1}


def test_draining_a_router_withdraws_its_routes_and_loses_nothing(lab):
    peers = {"router": PEER, "second": {**PEER, "peerAddress": SECOND_ROUTER_ADDRESS}}
    lab.start_with(site(peers=peers))
    routes = lab.router.routes()

    with lab.measure() as traffic:
        lab.deploy(site(peers={**peers, "router": {**PEER, "drain": True}}))
        assert [router.routes() for router in lab.routers] == [{}, routes]
        lab.deploy(site(peers=peers))

    assert len(routes) == len(lab.addresses())
    assert lab.router.routes() == routes
    assert traffic.lost == 0
    assert traffic.session_resets == {}


def test_another_aggregation_length_is_stopped_as_the_router_would_filter_it(lab):
    def aggregated(length):
        advertisements = {"bgp": {"all": {"aggregationLength": length}}}
        return site(pools={"lan": {"addresses": BGP_POOL["addresses"]}}, advertisements=advertisements)

    lab.start_with(aggregated(32))
    assert [item["code"] for item in lab.plan(aggregated(28))["diagnostics"]] == ["paths-lost"]

    with lab.measure() as traffic:
        lab.deploy(aggregated(28), allow_hazards=True)

    assert traffic.lost_by_service.keys() == lab.addresses().keys()
    assert lab.router.routes() == {}
