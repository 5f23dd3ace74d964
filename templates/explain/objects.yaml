# Faults in MetalLB's objects. generator/gitops_gen/explain/catalogue.py describes the format.
adv-list-duplicate:
  site: |
    advertisements:
      l2:
        lan: {ipAddressPools: [lan, lan]}
  fix: Remove the repeated entry.
adv-unknown-peer:
  site: |
    peers:
      tor-a: {peerAddress: 10.0.0.1}
    advertisements:
      bgp:
        lan: {ipAddressPools: [lan], peers: [tor-a, tor-b]}
  fix: Correct the name, add the peer, or take the name out of `peers`.
adv-unknown-pool:
  site: |
    advertisements:
      l2:
        office: {ipAddressPools: [lna]}
  fix: Correct the name, add the pool, or take the name out of `ipAddressPools`.
aggregation-range:
  site: |
    advertisements:
      bgp:
        lan: {aggregationLength: 33}
  fix: Use at most 32 for `aggregationLength`, and at most 128 for `aggregationLengthV6`.
aggregation-wider-than-pool:
  site: |
    pools:
      web: {addresses: [198.51.100.0/28]}
    advertisements:
      bgp:
        web: {ipAddressPools: [web], aggregationLength: 24}
  fix: Raise the length to that of the pool's prefix, or grow the pool.
aggregation-with-service-selector:
  site: |
    advertisements:
      bgp:
        lan: {aggregationLength: 28, serviceSelectors: [{matchLabels: {app: web}}]}
  fix: Remove either the aggregation length or `serviceSelectors`.
api-version:
  example: An IPAddressPool is written with the `apiVersion` metallb.io/v1beta2, which only BGPPeer has.
  fix: Use the `apiVersion` that the message names.
asn-range:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: 6500000000}
  fix: Use a number from 1 to 4294967295.
asn-reserved:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: 23456}
  fix: Use the router's real four-byte AS number.
bfd-echo-ipv6:
  site: |
    pools:
      web: {addresses: ["2001:db8::/120"], advertise: bgp}
    peers:
      tor: {peerAddress: "2001:db8:1::1", bfdProfile: echo}
    bfdProfiles:
      echo: {echoMode: true}
  fix: Turn `echoMode` off, or advertise the pool only to other peers.
bfd-range:
  site: |
    bfdProfiles:
      fast: {receiveInterval: 5}
  fix: Use a value in the range that the message gives. Intervals are in milliseconds.
bgp-adv-without-peer:
  site: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers: {}
  fix: Add a peer that runs on the advertisement's nodes, or announce the pool over layer 2.
cidr-host-bits:
  site: |
    pools:
      web: {addresses: [198.51.100.10/24], advertise: l2}
  fix: Write the block with its first address, or write the range that you meant, such as `198.51.100.10-198.51.100.20`.
community-alias-duplicate:
  site: |
    communities:
      east: {internal: "65000:1"}
      west: {internal: "65000:1"}
  fix: Define the alias once.
community-alias-shadows:
  site: |
    communities:
      "65000:1": "65000:2"
  fix: Give the alias a name that is not a community.
community-alias-undefined:
  site: |
    advertisements:
      bgp:
        lan: {communities: [no-export]}
  fix: Define the alias under `communities`, or write the value. No-export is `65535:65281`.
community-alias-unnamed:
  site: |
    communities:
      shared: {communities: [{value: "65000:1"}]}
  fix: Name the alias, or remove it.
community-frozen:
  site: |
    metallb: {version: 0.14.5}
    communities:
      internal: "65000:1"
  fix: Upgrade to MetalLB 0.14.9 or later, or write the values in the advertisements and remove the aliases.
community-syntax:
  site: |
    communities:
      internal: "4200000000:1"
  fix: Keep both parts below 65536, or use a large community such as `large:4200000000:0:1`.
connect-time:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, connectTime: 1500ms}
  fix: Use whole seconds, such as `2s`.
deprecated-api:
  example: A manifest holds an AddressPool, a kind that MetalLB 0.14 no longer reads.
  fix: Use IPAddressPool with an advertisement, and BGPPeer v1beta2. `gitops-gen import` converts them.
drain-incomplete:
  site: |
    peers:
      tor-a: {peerAddress: 10.0.0.1, drain: true}
      tor-b: {peerAddress: 10.0.0.2}
    advertisements:
      bgp:
        lan: {}
    patches:
      - target: {kind: BGPAdvertisement}
        patch: {spec: {peers: [tor-a, tor-b]}}
  fix: List only the other peers in that advertisement's `peers`.
duplicate-name:
  site: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
    advertisements:
      l2:
        web: {interfaces: [eth1]}
  fix: Rename or remove one of the two. A pool's `advertise` makes an advertisement with the pool's name.
duplicate-session:
  site: |
    metallb: {backend: native}
    peers:
      tor: {peerAddress: 10.0.0.1}
      tor-again: {peerAddress: 10.0.0.1, holdTime: 30s}
  fix: Remove one of the peers, or give them different nodes.
duration-syntax:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 90 seconds}
  fix: Write a number and a unit with no space, such as `90s` or `1m30s`.
dynamic-asn-enum:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: null, dynamicASN: ebgp}
  fix: Write `external` for eBGP, or `internal` for iBGP.
empty-list-means-all:
  site: |
    advertisements:
      l2:
        office: {ipAddressPools: []}
  fix: List the pools or peers. To mean all of them, leave the key out. To mean none, remove the advertisement.
family-not-carried:
  site: |
    pools:
      web: {addresses: ["2001:db8::/120"], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1}
  fix: "Add a peer of that family, or set `dualStackAddressFamily: true` on the one that you have."
field-unverified:
  site: |
    metallb: {version: 0.99.0}
    peers:
      tor: {peerAddress: 10.0.0.1, someNewField: true}
  fix: "Use `crds: vendor`, so that the release's own CRDs decide. Or check the spelling yourself, and allow it."
frr-duplicate-peer:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1}
      tor-again: {peerAddress: 10.0.0.1, holdTime: 30s}
  fix: Merge the two peers. From MetalLB 0.16 you can also give them different nodes.
frr-k8s-ignores-field:
  site: |
    metallb: {version: 0.16.1, backend: frr-k8s}
    peers:
      tor: {peerAddress: 10.0.0.1, localASN: 65002}
  fix: Remove the field and configure the router for what it really sees, or use the `frr` backend.
frr-my-asn:
  site: |
    peers:
      tor-a: {peerAddress: 10.0.0.1, myASN: 65001}
      tor-b: {peerAddress: 10.0.0.2, myASN: 65002}
  fix: Use one `myASN`. From MetalLB 0.16 you can give the peers different nodes, or, on `frr`, set `localASN` on one.
frr-router-id:
  site: |
    peers:
      tor-a: {peerAddress: 10.0.0.1, routerID: 10.0.0.11}
      tor-b: {peerAddress: 10.0.0.2, routerID: 10.0.0.12}
  fix: Use one `routerID`, or leave it out everywhere. From MetalLB 0.16 you can give the peers different nodes.
hold-time-minimum:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 2s}
  fix: Use `3s` or more. To notice a failure sooner, use BFD.
inline-password:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, password: not-a-real-one}
  fix: "Put it in a Secret of type kubernetes.io/basic-auth, and name that with `passwordSecret: {name: NAME}`."
keepalive-over-hold:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 9s, keepaliveTime: 30s}
  fix: Make `keepaliveTime` about a third of `holdTime`, or leave it out.
local-asn-on-ibgp:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, myASN: 65000, peerASN: 65000, localASN: 65009}
  fix: Remove `localASN`, or correct the AS numbers.
localpref-conflict:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1}
    advertisements:
      bgp:
        preferred: {ipAddressPools: [lan], localPref: 200}
        backup: {ipAddressPools: [lan], localPref: 50}
  fix: Use one value, or give the advertisements different pools, peers or nodes.
localpref-range:
  site: |
    advertisements:
      bgp:
        lan: {localPref: -1}
  fix: Use a number from 0 to 4294967295.
native-bfd:
  site: |
    metallb: {backend: native}
    bfdProfiles:
      fast: {}
  fix: Remove the profile, or use the backend `frr` or `frr-k8s`.
native-ipv6-bgp:
  site: |
    metallb: {backend: native}
    pools:
      web: {addresses: ["2001:db8::/120"], advertise: bgp}
  fix: Announce the pool over layer 2, or use the backend `frr` or `frr-k8s`.
native-keepalive:
  site: |
    metallb: {backend: native}
    peers:
      tor: {peerAddress: 10.0.0.1, keepaliveTime: 10s}
  fix: Remove `keepaliveTime`, or use the backend `frr` or `frr-k8s`.
native-large-community:
  site: |
    metallb: {backend: native}
    communities:
      internal: "large:65000:0:1"
  fix: Use a standard community, or the backend `frr` or `frr-k8s`.
native-peer-option:
  site: |
    metallb: {backend: native}
    peers:
      tor: {peerAddress: 10.0.0.1, vrf: red}
  fix: Remove the option, or use the backend `frr` or `frr-k8s`.
node-address-in-pool:
  site: |
    nodes:
      worker-1: {addresses: [198.51.100.5]}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  fix: Shrink the pool, so that it leaves that address out.
node-address-invalid:
  site: |
    nodes:
      worker-1: {addresses: [worker-1.example.com]}
  fix: Give each node its own IP addresses, with or without a prefix length.
object-metadata:
  site: |
    pools:
      Web_Pool: {addresses: [198.51.100.0/28], advertise: l2}
  fix: Follow the rule that the message gives. A name takes lower-case letters, digits, `-` and `.`.
octal-number:
  example: "A manifest has `peerASN: 065000`, which reaches MetalLB as 27136."
  fix: Remove the leading zero.
peer-address-in-pool:
  site: |
    pools:
      web: {addresses: [10.0.0.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1}
  fix: Shrink the pool, so that it leaves the router's address out.
peer-asn-choice:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: 65000, dynamicASN: external}
  fix: Set one of the two. To drop the one that `peerDefaults` gives, set it to `null`.
peer-bfd-undefined:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, bfdProfile: fast}
    bfdProfiles: {}
  fix: Add the profile under `bfdProfiles`, or correct the name.
peer-endpoint-choice:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, interface: eth1}
  fix: Set `peerAddress`, or `interface` for an unnumbered session, but not both.
peer-ibgp-multihop:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, myASN: 65000, peerASN: 65000, ebgpMultiHop: true}
  fix: Remove `ebgpMultiHop`. An iBGP session may cross several hops without it.
peer-ip-syntax:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1/24}
  fix: Write the address alone, with no prefix length, port or host name.
peer-my-asn-zero:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, myASN: 0}
  fix: Set `myASN` to the AS number of the nodes.
peer-password-choice:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, password: not-a-real-one, passwordSecret: {name: bgp}}
  fix: Remove `password`.
peer-port-range:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, peerPort: 17900}
  fix: Use a port from 1 to 16384, or leave it out for 179.
peer-secret:
  example: A peer's Secret was made with `kubectl create secret generic`, so its type is Opaque.
  fix: Put the Secret in MetalLB's namespace, with the type kubernetes.io/basic-auth and the key `password`.
pool-address-syntax:
  site: |
    pools:
      web: {addresses: [198.51.100.10-20], advertise: l2}
  fix: Write both ends in full, as in `198.51.100.10-198.51.100.20`. One address is `198.51.100.10/32`.
pool-advertised-anyway:
  site: |
    pools:
      reserved: {addresses: [198.51.100.0/28], advertise: none}
    advertisements:
      l2:
        everything: {}
  fix: List the other pools in that advertisement's `ipAddressPools`.
pool-all-buggy:
  site: |
    pools:
      web: {addresses: [198.51.100.0/32], avoidBuggyIPs: true, advertise: l2}
  fix: Turn `avoidBuggyIPs` off, or add other addresses.
pool-empty:
  site: |
    pools:
      web: {addresses: [], advertise: l2}
  fix: Add an address, or remove the pool.
pool-namespace-duplicate:
  site: |
    pools:
      lan: {serviceAllocation: {namespaces: [web, web]}}
  fix: Remove the repeated name.
pool-not-advertised:
  site: |
    pools:
      web: {addresses: [198.51.100.0/28]}
  fix: Name the pool in an advertisement. In a site, set `advertise` to `l2` or `bgp`, or to `none` if that is intended.
pool-overlap:
  site: |
    pools:
      web: {addresses: [198.51.100.0/27], advertise: l2}
      lab: {addresses: [198.51.100.16/28], advertise: l2}
  fix: Shrink or remove one of the two entries.
pool-priority-negative:
  site: |
    pools:
      lan: {serviceAllocation: {priority: -1}}
  fix: Use 1 or more. The pool with the lowest number is tried first.
pool-protocol:
  example: An old AddressPool sets both `protocol` to layer2 and `bgpAdvertisements`.
  fix: Remove `bgpAdvertisements`, or set `protocol` to bgp.
pool-range-order:
  site: |
    pools:
      web: {addresses: [198.51.100.20-198.51.100.10], advertise: l2}
  fix: Put the lower address first.
pool-reserved-addresses:
  site: |
    pools:
      web: {addresses: [127.0.0.0/28], advertise: l2}
  fix: Use addresses that your network routes to the cluster.
range-mixed-family:
  site: |
    pools:
      web: {addresses: ["198.51.100.1-2001:db8::1"], advertise: l2}
  fix: Write one entry for each address family.
router-id-not-ipv4:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, routerID: "2001:db8::1"}
  fix: Write the identifier as an IPv4 address, also on an IPv6 session.
selector-duplicate:
  site: |
    peers:
      tor:
        peerAddress: 10.0.0.1
        nodeSelectors: [{matchLabels: {rack: a}}, {matchLabels: {rack: a}}]
  fix: Remove the repeated selector.
selector-expression-duplicate:
  site: |
    peers:
      tor:
        peerAddress: 10.0.0.1
        nodeSelectors: [{matchExpressions: [{key: rack, operator: In, values: [a, a]}]}]
  fix: Remove the repeated expression or value.
selector-invalid:
  site: |
    peers:
      tor:
        peerAddress: 10.0.0.1
        nodeSelectors: [{matchExpressions: [{key: rack, operator: Equals, values: [a]}]}]
  fix: Use `In` or `NotIn` with values, or `Exists` or `DoesNotExist` with none.
selector-matches-no-node:
  site: |
    nodes:
      worker-1: {}
    peers:
      tor: {peerAddress: 10.0.0.1, node: wroker-1}
  fix: Correct the selector, or bring `nodes` up to date.
selector-matches-no-pool:
  site: |
    advertisements:
      l2:
        public: {ipAddressPoolSelectors: [{matchLabels: {tier: public}}]}
  fix: Give a pool those `labels`, or correct the selector.
source-family-mismatch:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, sourceAddress: "2001:db8::11"}
  fix: Use a source address of the router's family, or leave it out.
timer-unusable:
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 500ms}
  fix: Use a hold time from 3 s to 65535 s. To notice a failure sooner, use BFD.
too-many-communities:
  example: An advertisement lists 64 communities.
  fix: Use at most 63.
wrong-namespace:
  example: MetalLB runs in `metallb-system`, and a pool under `resources` names the namespace `networking`.
  fix: Move the object to MetalLB's namespace.
