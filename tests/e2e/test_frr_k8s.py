"""The frr-k8s backend, which MetalLB 0.16 runs by default, on each engine."""

from e2e.sites import MOVES, atomic
from e2e.test_atomic import AFTER, BEFORE, SERVICES, assert_nothing_lost, wait_until_live


def on_frr_k8s(site):
    # By default FRR waits two minutes after a failed attempt to connect.
    return {**site, "metallb": {**site["metallb"], "backend": "frr-k8s"}, "peerDefaults": {"connectTime": "2s"}}


def test_a_first_install_announces_and_all_moves_in_one_commit_lose_nothing(lab):
    lab.start_with(on_frr_k8s(BEFORE), SERVICES)

    with lab.measure(", ".join(MOVES)) as traffic:
        lab.deploy(atomic(on_frr_k8s(AFTER)))
        wait_until_live(lab, AFTER)
        lab.wait_until_quiet()
    assert_nothing_lost(traffic)

    with lab.measure("removing atomic") as traffic:
        lab.deploy(on_frr_k8s(AFTER))
    assert_nothing_lost(traffic)
