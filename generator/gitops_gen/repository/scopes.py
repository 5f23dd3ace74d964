"""The kinds that Kubernetes itself serves, and which of them have a namespace."""

# For each built-in API group, its cluster-scoped kinds. None stands for all of them.
_CLUSTER_SCOPED: dict[str, tuple[str, ...] | None] = {
    "": ("ComponentStatus", "Namespace", "Node", "PersistentVolume"),
    "admissionregistration.k8s.io": None,
    "apiextensions.k8s.io": None,
    "apiregistration.k8s.io": None,
    "apps": (),
    "authentication.k8s.io": None,
    "authorization.k8s.io": ("SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"),
    "autoscaling": (),
    "batch": (),
    "certificates.k8s.io": ("CertificateSigningRequest", "ClusterTrustBundle"),
    "coordination.k8s.io": (),
    "discovery.k8s.io": (),
    "events.k8s.io": (),
    "extensions": ("PodSecurityPolicy",),
    "flowcontrol.apiserver.k8s.io": None,
    "internal.apiserver.k8s.io": None,
    "networking.k8s.io": ("IPAddress", "IngressClass", "ServiceCIDR"),
    "node.k8s.io": None,
    "policy": ("PodSecurityPolicy",),
    "rbac.authorization.k8s.io": ("ClusterRole", "ClusterRoleBinding"),
    "resource.k8s.io": ("DeviceClass", "DeviceTaintRule", "ResourceSlice"),
    "scheduling.k8s.io": ("PriorityClass",),
    "storage.k8s.io": (
        "CSIDriver",
        "CSINode",
        "StorageClass",
        "VolumeAttachment",
        "VolumeAttributesClass",
    ),
    "storagemigration.k8s.io": None,
}


def is_namespaced_builtin(group: str, kind: str) -> bool | None:
    """Whether a built-in kind is namespaced. None for a custom resource."""
    if group not in _CLUSTER_SCOPED:
        return None
    cluster_scoped = _CLUSTER_SCOPED[group]
    return cluster_scoped is not None and kind not in cluster_scoped
