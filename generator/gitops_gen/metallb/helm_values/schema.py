"""Every value that the templates of MetalLB's chart read, by release, as a JSON Schema.

The chart's own schema will not do: it allows any key, and lists some that nothing reads. In Helm a null deletes a
default, so a value may be null unless the chart cannot do without it.
"""

from typing import Any

Rule = dict[str, Any]


def _typed(*types: str) -> Rule:
    return {"type": [*types, "null"]}


def _not_null(rule: Rule) -> Rule:
    return {**rule, "type": [name for name in rule["type"] if name != "null"]}


def _section(absent: dict[str, str] | None = None, /, **fields: Rule) -> Rule:
    """A map with only these fields. `absent` gives advice for fields that users expect here, but that do not exist."""
    return {"type": ["object"], "additionalProperties": False, "properties": fields, "x-absent": absent or {}}


def _list_of(item: Rule) -> Rule:
    return {**_typed("array"), "items": item}


def _one_of(*options: str) -> Rule:
    return {"enum": [*options, None]}


def _since(release: str, rule: Rule) -> Rule:
    return {**rule, "x-since": release}


def _until(release: str, rule: Rule) -> Rule:
    return {**rule, "x-removed": release}


BOOLEAN = _typed("boolean")
STRING = _typed("string")
INTEGER = _typed("integer")
MAP = _typed("object")
STRING_OR_NUMBER = _typed("string", "number")  # the chart prints it, whatever its type
LIST_OF_MAPS = _list_of({"type": "object"})
STRING_MAP = {**MAP, "additionalProperties": STRING}
RESOURCES = _section(resources=MAP)
STRATEGY = {**MAP, "properties": {"type": _not_null(STRING)}}
IMAGE = _section(repository=STRING, tag=STRING, pullPolicy=_one_of("Always", "IfNotPresent", "Never"))
RBAC_PROXY = _until("0.16.0", _section(repository=STRING, tag=_not_null(STRING), pullPolicy=STRING))
STARTUP_PROBE = _section(enabled=BOOLEAN, failureThreshold=STRING_OR_NUMBER, periodSeconds=STRING_OR_NUMBER)

_PROBE_TIMES = ("failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold", "timeoutSeconds")
_PROBE = {"enabled": BOOLEAN, **dict.fromkeys(_PROBE_TIMES, _not_null(INTEGER))}
_TLS = {"cipherSuites": STRING, "curvePreferences": STRING_OR_NUMBER, "minVersion": STRING}
_METADATA = {"additionalLabels": MAP, "annotations": MAP}
_SCRAPING = {
    "enabled": BOOLEAN,
    "jobLabel": STRING,
    "interval": {**INTEGER, "x-expected": "a bare number: the chart's schema rejects a unit"},
    "metricRelabelings": LIST_OF_MAPS,
    "relabelings": LIST_OF_MAPS,
}
_ALERT = {"enabled": _not_null(BOOLEAN), "labels": STRING_MAP}
_PULL_SECRETS = _list_of({**_section(name=_not_null(STRING)), "required": ["name"]})
_EVERY_CHART = {
    "global": MAP,
    "nameOverride": STRING,
    "fullnameOverride": STRING,
    "rbac": _section(create=BOOLEAN),
    "crds": _section(
        {"create": "the chart's setting is `crds.enabled`"},
        enabled={},
        validationFailurePolicy=_one_of("Ignore", "Fail"),
    ),
}
_PROMETHEUS = {"rbacPrometheus": BOOLEAN, "serviceAccount": STRING, "namespace": STRING, "rbacProxy": RBAC_PROXY}
_WORKLOAD = {
    "logLevel": _one_of("all", "debug", "info", "warn", "error", "none"),
    "image": IMAGE,
    "serviceAccount": _section(create=BOOLEAN, name=STRING, annotations=MAP),
    **dict.fromkeys(("resources", "nodeSelector", "affinity", "labels"), MAP),
    **dict.fromkeys(("priorityClassName", "runtimeClassName"), STRING),
    "tolerations": LIST_OF_MAPS,
}
_COMPONENT = {
    **_WORKLOAD,
    "enabled": BOOLEAN,
    "command": _not_null(STRING),
    "podAnnotations": MAP,
    "extraContainers": _since("0.14.0", LIST_OF_MAPS),
    **dict.fromkeys(("livenessProbe", "readinessProbe"), _section(**_PROBE, port=_since("0.16.1", STRING_OR_NUMBER))),
}

_CONTROLLER = _section(
    **_COMPONENT,
    securityContext=MAP,
    strategy=STRATEGY,
    webhookMode=STRING,
    **dict.fromkeys(("tlsCipherSuites", "tlsMinVersion"), _since("0.14.0", _until("0.16.0", STRING))),
)
_SPEAKER = _section(
    **_COMPONENT,
    securityContext=_since("0.14.0", MAP),
    updateStrategy=STRATEGY,
    tolerateMaster=_not_null(BOOLEAN),
    secretName=_not_null(STRING),
    wanConfig=_since("0.14.0", BOOLEAN),
    ignoreExcludeLB=_since("0.14.4", BOOLEAN),
    bgpDebounceTimeout=_since("0.16.0", {**INTEGER, "minimum": 0}),
    memberlist=_section(
        enabled=BOOLEAN, mlBindPort=INTEGER, mlSecretKeyPath=STRING, mlBindAddrOverride=_since("0.14.0", STRING)
    ),
    excludeInterfaces=_section(enabled=BOOLEAN),
    startupProbe=STARTUP_PROBE,
    frr=_section(
        enabled={},
        image=IMAGE,
        metricsPort=INTEGER,
        secureMetricsPort=_until("0.16.0", _not_null(INTEGER)),
        resources=MAP,
    ),
    reloader=RESOURCES,
    frrMetrics=RESOURCES,
    initContainers=_since("0.15.3", _section(cpFrrFiles=RESOURCES, cpReloader=RESOURCES, cpMetrics=RESOURCES)),
)
_THRESHOLD = {
    **_section(percent={**_not_null(INTEGER), "minimum": 0, "maximum": 100}, labels=STRING_MAP),
    "required": ["percent"],
}
_MONITORING = _section(
    **_PROMETHEUS,
    scrapeAnnotations=BOOLEAN,
    metricsPort=INTEGER,
    secureMetricsPort=_until("0.16.0", _not_null(INTEGER)),
    **dict.fromkeys(("controllerMetricsTLSSecret", "speakerMetricsTLSSecret"), _until("0.16.0", STRING)),
    podMonitor=_section(**_SCRAPING, **_METADATA),
    serviceMonitor=_section(
        **_SCRAPING, **dict.fromkeys(("speaker", "controller"), _section(**_METADATA, tlsConfig=MAP))
    ),
    prometheusRule=_section(
        **_METADATA,
        **dict.fromkeys(("staleConfig", "configNotLoaded", "bgpSessionDown"), _section(**_ALERT)),
        enabled=_not_null(BOOLEAN),
        addressPoolExhausted=_section(**_ALERT, excludePools=_since("0.15.0", STRING)),
        addressPoolUsage=_section(
            enabled=_not_null(BOOLEAN), thresholds=_list_of(_THRESHOLD), excludePools=_since("0.15.0", STRING)
        ),
        extraAlerts=LIST_OF_MAPS,
    ),
)
_FRR_K8S_DAEMON = _section(
    **_WORKLOAD,
    **dict.fromkeys(("livenessProbe", "readinessProbe"), _section(**_PROBE)),
    **dict.fromkeys(("disableCertRotation", "restartOnRotatorSecretRefresh"), BOOLEAN),
    updateStrategy=STRATEGY,
    tolerateMaster=BOOLEAN,
    alwaysBlock=STRING,
    healthPort=_until("0.14.9", STRING_OR_NUMBER),
    webhookPort=_since("0.15.0", STRING_OR_NUMBER),
    bgpDebounceTimeout=_since("0.16.0", STRING_OR_NUMBER),
    startupProbe=STARTUP_PROBE,
    frr=_section(
        image=IMAGE,
        resources=MAP,
        secureMetricsPort=INTEGER,
        metricsPort=_until("0.16.0", INTEGER),
        metricsBindAddress=_until("0.16.0", STRING),
        acceptIncomingBGPConnections=_since("0.14.9", BOOLEAN),
    ),
    reloader=RESOURCES,
    frrMetrics=RESOURCES,
    frrStatus=_since("0.15.0", _section(pollInterval=STRING, resources=MAP)),
)
_FRR_K8S_CHART = _section(
    {"enabled": "`frr-k8s` only holds the subchart's values; the chart's setting is `frrk8s.enabled`"},
    **_EVERY_CHART,
    imagePullSecrets=_not_null(_PULL_SECRETS),
    frrk8s=_FRR_K8S_DAEMON,
    tls=_since("0.16.0", _section(**_TLS, metricsTLSSecret=STRING)),
    prometheus=_section(
        **_PROMETHEUS,
        secureMetricsPort=INTEGER,
        metricsPort=_until("0.16.0", INTEGER),
        **dict.fromkeys(("metricsBindAddress", "metricsTLSSecret"), _until("0.16.0", STRING)),
        serviceMonitor=_section(**_SCRAPING, **_METADATA, tlsConfig=MAP),
    ),
)
_OBJECTS = "the chart takes no MetalLB objects: declare pools, peers and advertisements outside its values"

VALUES = _section(
    dict.fromkeys(
        ("ipAddressPools", "l2Advertisements", "bgpAdvertisements", "bgpPeers", "existingConfigMap"), _OBJECTS
    ),
    **_EVERY_CHART,
    **{"frr-k8s": _FRR_K8S_CHART},
    imagePullSecrets=_PULL_SECRETS,
    configInline={},
    loadBalancerClass=STRING,
    controller=_CONTROLLER,
    speaker=_SPEAKER,
    prometheus=_MONITORING,
    frrk8s=_section(
        dict.fromkeys(_FRR_K8S_DAEMON["properties"], "the daemon's own settings go under `frr-k8s.frrk8s`"),
        enabled={},
        external=_since("0.14.6", BOOLEAN),
        namespace=_since("0.14.6", STRING),
    ),
    tls=_since("0.16.0", _section(**_TLS, controllerMetricsTLSSecret=STRING, speakerMetricsTLSSecret=STRING)),
    networkpolicies=_since("0.15.3", _section(enabled=BOOLEAN, defaultDeny=BOOLEAN, apiPort=STRING_OR_NUMBER)),
)
