"""Renaming the layers of a live site on Flux."""

import pytest

from e2e.sites import site
from e2e.test_handover import KUSTOMIZATIONS, assert_a_pool_comes_and_goes, nothing_disturbed

pytestmark = pytest.mark.parametrize("lab", ["flux"], indirect=True)

NAMES = {"crds": "lb-crds", "release": "lb", "config": "lb-pools"}


def test_new_kustomizations_take_over_every_object(lab):
    lab.start_with(site())
    renamed = site(metallb={"layerNames": NAMES})

    with nothing_disturbed(lab):
        lab.deploy(renamed)

    live_names = {item["metadata"]["name"] for item in lab.cluster.items(KUSTOMIZATIONS)}
    assert live_names == {"flux-system", *NAMES.values()}
    assert_a_pool_comes_and_goes(lab, renamed)
