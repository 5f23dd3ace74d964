"""A sync that fails or stops under `metallb.atomic`, on each engine."""

import re
import shlex
from contextlib import contextmanager

import pytest

from e2e.lab.metallb import NAMESPACE
from e2e.sites import SPARE_POOL, atomic, pools_of, site
from e2e.test_atomic import assert_nothing_lost, wait_until_live

POLICY = "denied-by-the-test"
SERVICES = 3
WHOLE = site(pools=pools_of("split", is_made=False))
SPLIT = site(pools=pools_of("split", is_made=True))


@contextmanager
def creation_denied(lab, group, resource, name_prefix):
    """A rule of the cluster's own, which no check of the site can know."""
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": POLICY}}
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": f"!object.metadata.name.startsWith('{name_prefix}')"}],
    }
    binding = {"policyName": POLICY, "validationActions": ["Deny"]}
    lab.cluster.apply(
        [
            {**head, "kind": "ValidatingAdmissionPolicy", "spec": policy},
            {**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        ]
    )
    try:
        yield
    finally:
        lab.cluster.kubectl("delete", "validatingadmissionpolicybinding", POLICY)


def pool_b_denied(lab):
    return creation_denied(lab, "metallb.io", "ipaddresspools", "split-b")


def fail_a_split(lab):
    lab.commit(atomic(SPLIT))
    lab.wait_until(lambda: POLICY in lab.engine.errors(), "the engine to show the failure")
    lab.wait_until_quiet()


def finish_revert_on_argo_cd(lab):
    """The two steps of docs/guides/move-addresses.md."""
    lab.engine.terminate_operation("metallb")
    anchor = f"/apis/metallb.io/v1beta1/namespaces/{NAMESPACE}/communities/gitops-gen-hold"
    lab.wait_until(lambda: "deletionTimestamp" in lab.cluster.get(anchor)["metadata"], "Argo CD to try to prune")
    lab.wait_until_quiet()
    assert lab.pending()
    lab.cluster.kubectl("delete", "community", "gitops-gen-hold", "--namespace", NAMESPACE)


def test_a_first_install_works_with_atomic(lab):
    """This test comes first, while the module's lab is empty."""
    assert not lab.nodes.containers("controller")

    lab.start_with(atomic(WHOLE), SERVICES)

    wait_until_live(lab, WHOLE)


@pytest.mark.parametrize("left_on", [True, False], ids=["left-on", "set-with-the-change"])
def test_reverting_a_failed_change_lifts_the_hold_and_loses_nothing(lab, left_on):
    lab.start_with(atomic(WHOLE) if left_on else WHOLE, SERVICES)

    with lab.measure() as traffic, pool_b_denied(lab):
        fail_a_split(lab)
        lab.revert()
        if lab.target == "argocd" and not left_on:
            finish_revert_on_argo_cd(lab)
        lab.wait_for_engine()
        wait_until_live(lab, WHOLE)
        lab.wait_until_quiet()

    assert_nothing_lost(traffic)


def test_a_denied_pool_is_shown_as_a_failure_and_a_retry_loses_nothing(lab):
    lab.start_with(WHOLE, SERVICES)

    with lab.measure() as traffic:
        with pool_b_denied(lab):
            fail_a_split(lab)
        lab.engine.sync()
        lab.wait_for_engine()
        wait_until_live(lab, SPLIT)
        lab.wait_until_quiet()

    assert_nothing_lost(traffic)


def test_the_command_in_the_readme_lifts_the_hold(lab):
    lab.start_with(atomic(SPLIT), SERVICES)
    grown = atomic(site(pools={**SPLIT["pools"], "spare": SPARE_POOL}))
    with lab.metallb.until_a_pool_is_written():
        lab.commit(grown)
    lab.engine.kill()
    lab.wait_until(lab.metallb.ignoring_changes, "the hold")
    (command,) = re.findall(
        r"^kubectl (delete community .*)$", (lab.repository / "generated/README.md").read_text(), re.M
    )

    with lab.measure() as traffic:
        lab.cluster.kubectl(*shlex.split(command))
        wait_until_live(lab, grown)
        lab.engine.restart()
        lab.wait_for_engine()
        wait_until_live(lab, grown)
        lab.wait_until_quiet()

    assert_nothing_lost(traffic)


@pytest.mark.parametrize("lab", ["helmfile"], indirect=True)
def test_helmfile_lifts_the_hold_if_helm_fails_after_every_object_was_written(lab):
    lab.start_with(WHOLE, SERVICES)

    with lab.measure() as traffic:
        with creation_denied(lab, "", "secrets", "sh.helm.release.v1.metallb-config."):
            fail_a_split(lab)
            wait_until_live(lab, SPLIT)
        lab.engine.sync()
        lab.wait_for_engine()
        lab.wait_until_quiet()

    assert_nothing_lost(traffic)
