import pytest

from gitops_gen.audit.metallb.check import Overrides, check_manifests
from gitops_gen.diagnostics.errors import Refused
from gitops_gen.metallb.releases import LATEST
from gitops_gen.report.formats import as_json, as_text, where
from gitops_gen.versions import parse_version
from support import SHARED

POOL = """\
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: lan, namespace: metallb-system}
spec:
  addresses: [192.0.2.0/24]
"""
L2 = """\
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: lan, namespace: metallb-system}
spec: {ipAddressPools: [lan]}
"""
PEER = """\
apiVersion: metallb.io/v1beta2
kind: BGPPeer
metadata: {name: tor}
spec:
  myASN: 65001
  peerASN: 65000
  peerAddress: 10.0.0.1
"""


def check(*texts, version=LATEST, backend="frr"):
    files = [(f"{n}.yaml", text.encode() if isinstance(text, str) else text) for n, text in enumerate(texts)]
    try:
        return check_manifests(files, Overrides(version, backend))
    except Refused as refusal:
        return refusal.diagnostics


def summary(*texts, **options):
    return [f"{item.severity} {item.code}" for item in check(*texts, **options)]


@pytest.mark.parametrize(
    "other",
    [
        "apiVersion: projectcalico.org/v3\nkind: BGPPeer\nspec: {peerIP: 10.0.0.1}",
        "apiVersion: metallb.io/v1beta1\nkind: MetalLB\nmetadata: {name: metallb}",
        "apiVersion: metallb.io/v1beta1\nkind: ServiceL2Status\nmetadata: {name: a}",
        "kind: Deployment\n{{- if .Values.metallb }}\nspec: {{ toYaml . }}",
        "kind: ConfigMap\ndata: {a: '${UNSET}'}",
        "a: 1\na: 2",
        "- just\n- [a, list]\n---\ntext",
        "kind: Node\napiVersion: v1\nmetadata: {name: 7, labels: [a]}\nstatus: 1",
        b"\xff\xfe\x00",
        "",
    ],
)
def test_what_is_not_metallbs_is_passed_over(other):
    assert check(POOL, L2, other) == []


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        (POOL.replace("  addresses", "\taddresses"), "error yaml-syntax"),
        (POOL.replace("[192.0.2.0/24]", "{{ toYaml .Values.addresses }}"), "note file-skipped"),
        (POOL.replace("192.0.2.0/24", "'{{ addresses }}'"), "note file-skipped"),
        (POOL.replace("192.0.2.0/24", "192.0.2.0/24, '${RANGE}'"), "note variable-unchecked"),
        (POOL.replace("v1beta1", "v1beta2"), "error api-version"),
        (POOL.replace("/v1beta1", ""), "error api-version"),
        (POOL.replace("metallb-system", "default"), "error wrong-namespace"),
        (POOL.replace("lan", "010"), "error schema-type"),
        (POOL.replace("name: lan", "name: lan, labels: {public: no}"), "error schema-type"),
        (POOL + "  serviceAllocation: {priority: 010}", "hazard octal-number"),
    ],
)
def test_a_pool_that_cannot_be_used_is_not_also_missed_by_its_advertisement(pool, expected):
    other = POOL.replace("lan", "wan").replace("192.0.2", "198.51.100")
    assert summary(pool, other, L2.replace("[lan]", "[lan, wan]")) == [expected]


def test_a_conflict_across_files_gives_both_places():
    [fault] = check(POOL, L2.replace("[lan]", "[lan, wan]"), "# more\n" + POOL.replace("lan", "wan"))
    assert (fault.allow_key, where(fault.span)) == ("pool-overlap/lan/wan", "2.yaml:6:15")
    assert [where(label.span) for label in fault.related] == ["0.yaml:5:15"]


def test_a_dump_from_a_cluster_passes():
    dumped = (
        POOL.replace("name: lan", "name: lan, uid: a, generation: 1, managedFields: []") + "status: {assignedIPv4: 1}"
    )
    assert check("kind: List\nitems:\n- " + dumped.replace("\n", "\n  "), L2) == []


def test_without_a_backend_the_charts_default_is_assumed_once_there_are_peers():
    assert summary(POOL, L2, backend=None) == []
    assert [item.allow_key for item in check(PEER + "  vrf: red", backend=None)] == ["backend-assumed/frr-k8s"]


def test_only_a_release_that_cannot_run_the_backend_is_refused():
    assert summary(PEER, version=parse_version("0.13.12"), backend="frr-k8s") == ["error metallb-version"]
    assert summary(PEER, version=parse_version("0.16.0")) == []


def test_a_broken_file_that_is_the_only_one_is_always_reported():
    assert summary("pools: [") == ["error yaml-syntax"]


def test_finding_nothing_is_said():
    assert summary("kind: Service") == ["error no-metallb-objects"]


@pytest.mark.parametrize(
    "text",
    [
        PEER + "  password: hunter2",
        PEER + "  password: [hunter2]",
        PEER + "  pasword: hunter2",
        PEER + "  password: 'hunter2",
        PEER + "  passwordSecret: {password:hunter2}",
        "{apiVersion: metallb.io/v1beta2, kind: BGPPeer, spec: {myASN: x, password: hunter2}}",
    ],
)
def test_a_password_is_never_shown(text):
    found = check(text)
    assert found
    assert "hunter2" not in as_text(found) + as_json(found)


def test_a_password_that_sops_or_flux_supplies_is_not_inline():
    assert check(PEER + "  password: ENC[AES256_GCM,data:x]\nsops: {version: 3.9.0}") == []
    assert check(PEER + "  password: ${BGP_PASSWORD}") == []


@pytest.mark.needs("field-files")
def test_real_files_get_a_position_for_every_fault():
    paths = sorted((SHARED / "cases/field").glob("*.yaml"))
    found = {path.name[:2]: [item for item in check(path.read_bytes()) if item.severity != "note"] for path in paths}
    about_the_run = ("no-metallb-objects", "addresses-unchecked")
    assert all(item.span or item.code in about_the_run for items in found.values() for item in items)
    assert "schema-unknown-field" in {item.code for item in found["12"]}
    assert found["01"] == found["02"] == []
