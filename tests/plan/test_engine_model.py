"""The verdicts against a model of the webhook and of each engine's order."""

import random
from collections import Counter

import pytest

from gitops_gen.kube.resource import Resource
from gitops_gen.metallb.configuration import Configuration
from gitops_gen.metallb.releases import API_VERSIONS, LATEST
from gitops_gen.metallb.rules import check_network
from gitops_gen.plan.base.state import Key, State, item_of
from gitops_gen.plan.hazards.address_loss import address_hazards
from gitops_gen.plan.hazards.apply_simulation import ApplySimulation
from gitops_gen.targets import find_target
from support.plan import FRR, sections
from support.plan_model import ENGINES, NODES, Cluster, argocd_can_jam, random_change
from support.sites import TARGETS

HOOK_ORDER = ["BFDProfile", "Community", "IPAddressPool", "BGPPeer", "BGPAdvertisement"]
SETTINGS = Configuration((), LATEST, "frr", "metallb-system", {name: node["labels"] for name, node in NODES.items()})
STUCK = ("apply-refused/", "graceful-restart-immutable/")


def state(objects):
    items = {}
    for kind, name in sorted(objects, key=lambda key: (HOOK_ORDER.index(key[0]), key[1])):
        spec = dict(objects[kind, name])
        metadata = {"name": name, "namespace": "metallb-system", "labels": spec.pop("labels", {})}
        if kind == "Community":
            spec = {"communities": [{"name": alias, "value": value} for alias, value in spec.items()]}
        manifest = {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}
        items[Key(kind, name)] = item_of(Resource(manifest), None)
    return State(items, SETTINGS)


def own_hazards(objects):
    faults = check_network(state(objects).network)
    assert [fault for fault in faults if fault.severity == "error"] == []
    return {fault.allow_key: "part of the test" for fault in faults if fault.severity == "hazard"}


def converges(target, old, new, rng):
    return ENGINES[target](Cluster(old), new, rng) and not (target == "argocd" and argocd_can_jam(old, new))


def hold_against_the_model(target, seeds):
    seen = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        old, new = random_change(rng)
        simulation = ApplySimulation(state(old), state(new), find_target(target).apply_model)
        if not simulation.denials():
            cluster = Cluster(old)
            assert ENGINES[target](cluster, new, rng) and converges(target, old, new, rng), seed
            assert (
                list(address_hazards(simulation)) or simulation.pool_diff.moved or cluster.held == Cluster(old).held
            ), seed
            seen["passed"] += 1
            continue
        seen["needlessly refused" if converges(target, old, new, rng) else "refused"] += 1
    return seen


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("number", [40, pytest.param(3000, marks=pytest.mark.slow)])
def test_what_passes_converges_and_little_is_refused_needlessly(target, number):
    seen = hold_against_the_model(target, range(number))
    assert min(seen["passed"], seen["refused"]) >= number // 20
    assert seen["needlessly refused"] <= number // 50


@pytest.mark.parametrize("number", [40, pytest.param(3000, marks=pytest.mark.slow)])
def test_what_passes_for_a_plain_base_converges_under_every_tool(number):
    passed = 0
    for seed in range(number):
        rng = random.Random(seed)
        old, new = random_change(rng)
        if not ApplySimulation(state(old), state(new), find_target("kustomize").apply_model).denials():
            assert [target for target in TARGETS if not converges(target, old, new, rng)] == [], seed
            passed += 1
    assert number // 20 <= passed < number


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_render_stops_what_deadlocks_in_the_model_until_atomic_is_set(infra, target, seed):
    rng = random.Random(seed)
    old, new = next(pair for pair in iter(lambda: random_change(rng), None) if not converges(target, *pair, rng))

    def settings(objects, metallb):
        return {
            "target": target,
            "metallb": metallb,
            "nodes": NODES,
            "allow": own_hazards(objects),
            **sections(objects),
        }

    infra.deploy(**settings(old, FRR))
    assert any(key.startswith(STUCK) for key in infra.change(**settings(new, FRR)))
    hazards = infra.change(**settings(new, {**FRR, "atomic": True}))
    assert [key for key in hazards if key.startswith(("apply-refused/", "addresses-interrupted/"))] == []
