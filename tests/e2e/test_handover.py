"""Changes of who deploys MetalLB. The pods and the objects must stay as they are."""

from contextlib import contextmanager

from e2e.lab.metallb import NAMESPACE
from e2e.sites import BGP_POOL, SPARE_POOL, site
from e2e.test_atomic import assert_nothing_lost

KUSTOMIZATIONS = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations"
_HELM_RELEASES = "/apis/helm.toolkit.fluxcd.io/v2/helmreleases"


def lasting_objects(lab):
    """The UIDs of the pods, of the configuration and of MetalLB's CRDs."""
    uids = {}
    for (kind, name), uid in lab.cluster.uids().items():
        if kind in ("IPAddressPool", "BGPPeer", "BGPAdvertisement") or name.endswith(".metallb.io"):
            uids[kind, name] = uid
    for pod in lab.cluster.items(f"/api/v1/namespaces/{NAMESPACE}/pods"):
        uids["Pod", pod["metadata"]["name"]] = pod["metadata"]["uid"]
    return uids


@contextmanager
def nothing_disturbed(lab):
    before = lasting_objects(lab)
    with lab.measure() as traffic:
        yield
    assert_nothing_lost(traffic)
    assert lasting_objects(lab) == before


def assert_a_pool_comes_and_goes(lab, settings):
    """Whatever applies the configuration now can both create and prune."""
    lab.deploy({**settings, "pools": {"lan": BGP_POOL, "spare": SPARE_POOL}})
    assert lab.metallb.pools().keys() == {"lan", "spare"}
    lab.deploy(settings, allow_hazards=True)
    assert lab.metallb.pools().keys() == {"lan"}


def suspend_and_delete_the_helm_release(lab):
    (release,) = lab.cluster.items(_HELM_RELEASES)
    name, namespace = release["metadata"]["name"], release["metadata"]["namespace"]
    suspended = {"spec": {"suspend": True}}
    lab.cluster.patch(f"{KUSTOMIZATIONS}/metallb", suspended)
    lab.cluster.patch(f"/apis/helm.toolkit.fluxcd.io/v2/namespaces/{namespace}/helmreleases/{name}", suspended)
    lab.cluster.kubectl("delete", "helmrelease", name, "--namespace", namespace)


def test_turning_install_off_as_the_hint_says_leaves_metallb_running(lab):
    lab.start_with(site())
    handed_over = site(metallb={"install": False})
    if lab.target == "argocd":
        handed_over["argocd"] = {"application": "metallb-pools"}

    with nothing_disturbed(lab):
        if lab.target == "flux":
            suspend_and_delete_the_helm_release(lab)
        lab.deploy(handed_over, allow_hazards=True)

    assert_a_pool_comes_and_goes(lab, handed_over)
