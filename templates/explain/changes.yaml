# Harmful steps from one valid site to another. generator/gitops_gen/explain/catalogue.py describes the format.
address-families-separated:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28, "2001:db8::/120"], advertise: l2}
  site: |
    metallb: {atomic: true}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
      web6: {addresses: ["2001:db8::/120"], advertise: l2}
  fix: Confirm with `gitops-gen plan --services` that no dual-stack Service is affected, and allow the hazard.
addresses-interrupted:
  before: |
    target: argocd
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  site: |
    target: argocd
    pools:
      public: {addresses: [198.51.100.0/28], advertise: l2}
  fix: "Set `metallb.atomic: true` in the same commit."
addresses-removed:
  before: |
    pools:
      web: {addresses: [198.51.100.0/27], advertise: l2}
  site: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  fix: Move the Services off those addresses, confirm it with `gitops-gen plan --services`, and allow the hazard.
addresses-unverified:
  example: A pool's entry changes from 192.0.2.0/28 to `${LB_RANGE}`, and the site has no `flux.variablesFile`.
  fix: Set `flux.variablesFile`, so that the two can be compared. Or compare them yourself, and allow the hazard.
allocation-narrowed:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  site: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2, serviceAllocation: {namespaces: [shop]}}
  fix: Confirm with `gitops-gen plan --services` that the pool still admits its Services, and allow the hazard.
apply-refused:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  site: |
    pools:
      public: {addresses: [198.51.100.0/28], advertise: l2}
  fix: "Set `metallb.atomic: true` in the same commit."
atomic-conflict:
  site: |
    metallb:
      atomic: true
      values: {controller: {webhookMode: enabled}}
  fix: "Remove the chart value. With `install: false`, remove `atomic`."
atomic-needed:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: l2}
  site: |
    metallb: {atomic: true}
    pools:
      public: {addresses: [198.51.100.0/28], advertise: l2}
  fix: Check the Services with `gitops-gen plan --services`, and remove `atomic` in a later commit.
atomic-restarts-speakers:
  before: |
    metallb: {version: 0.15.3}
  site: |
    metallb: {version: 0.16.1, atomic: true}
  fix: Restart the speakers in a commit of its own, without `atomic`.
atomic-unused:
  site: |
    metallb: {atomic: true}
  fix: Remove `atomic` once the last change is live, or keep it to protect later changes.
backend-changed:
  before: |
    metallb: {backend: frr}
  site: |
    metallb: {backend: frr-k8s}
  fix: Make the change in a maintenance window, in a commit of its own, and allow the hazard.
base-chosen:
  example: You have three commits that are not pushed, and a hazard comes from the first of them.
  fix: Nothing, if the clusters run that commit. Otherwise name the right one with `--base` or `GITOPS_GEN_BASE`.
baseline-unreadable:
  example: The output was committed without its `gitops-gen.lock`.
  fix: Use `--base` to name a commit whose output is whole. Or review the change yourself, and allow the hazard.
buggy-addresses-removed:
  before: |
    pools:
      web: {addresses: [198.51.100.0/24], advertise: l2}
  site: |
    pools:
      web: {addresses: [198.51.100.0/24], advertise: l2, avoidBuggyIPs: true}
  fix: Confirm with `gitops-gen plan --services` that no Service has such an address, and allow the hazard.
chart-renamed:
  before: |
    components:
      dns: {version: 1.0.0, chart: {repo: "https://charts.example.com", name: dns}}
  site: |
    components:
      dns: {version: 1.0.0, chart: {repo: "https://charts.example.com", name: dns-operator}}
  fix: Keep the chart's name, or allow the hazard and make the change in a maintenance window.
cluster-changed:
  before: |
    target: helmfile
    helmfile: {kubeContext: ams1}
  site: |
    target: helmfile
    helmfile: {kubeContext: ams2}
  fix: Stop the old cluster from announcing the addresses, and allow the hazard. If it is the same cluster, just allow it.
downgrade:
  before: |
    metallb: {version: 0.16.1}
  site: |
    metallb: {version: 0.15.3}
  fix: Read what `gitops-gen plan` says that the older CRDs lack. If no live object needs it, allow the hazard.
graceful-restart-immutable:
  before: |
    peers:
      tor: {peerAddress: 10.0.0.1, enableGracefulRestart: false}
  site: |
    peers:
      tor: {peerAddress: 10.0.0.1, enableGracefulRestart: true}
  fix: Remove the field in one commit, and add it with the new value in the next.
namespace-changed:
  before: |
    metallb: {namespace: metallb-system}
  site: |
    metallb: {namespace: networking}
  fix: Keep the namespace. Otherwise plan an outage, remove the old release, and allow the hazard.
node-paths-lost:
  before: |
    nodes: {worker-1: {}, worker-2: {}}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1}
  site: |
    nodes: {worker-1: {}, worker-2: {}}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1, node: worker-1}
  fix: Add the new path in one commit, and remove the old one in the next. If those nodes should stop, allow the hazard.
output-moved:
  before: |
    output: generated
  site: |
    output: clusters/ams1
  fix: Point whatever applies the output at the new folder in the same commit, and allow the hazard.
output-orphaned:
  example: A site file was deleted, and its `generated` folder is still in git.
  fix: Restore the site, or delete the folder once no cluster applies it.
paths-lost:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: 65000}
  site: |
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1, peerASN: 65900}
  fix: >-
    Change one router at a time, in the order that the hint gives. With only one router, confirm the new values with
    the network team, and allow the hazard.
release-renamed:
  before: |
    metallb: {releaseName: metallb}
  site: |
    metallb: {releaseName: load-balancer}
  fix: Keep the name. Otherwise plan an outage, remove the old release, and allow the hazard.
secret-missing:
  example: You remove a SOPS file from `resources`, and a peer's `passwordSecret` still names the Secret in it.
  fix: Restore the file, or correct the name. If something else now provides the Secret, allow the hazard.
service-paths-lost:
  before: |
    pools:
      web: {addresses: [198.51.100.0/28]}
    advertisements:
      l2:
        web: {ipAddressPools: [web]}
  site: |
    pools:
      web: {addresses: [198.51.100.0/28]}
    advertisements:
      l2:
        web: {ipAddressPools: [web], serviceSelectors: [{matchLabels: {public: "true"}}]}
  fix: Label the Services first, confirm it with `gitops-gen plan --services`, and allow the hazard.
services-hurt:
  example: You allowed the removal of a range, and `plan --services` finds a Service that still has an address in it.
  fix: Move the Service to another address first. If it may lose this one, allow the hazard.
services-invalid:
  example: The file for `plan --services` is the table that `kubectl get services` prints by default.
  fix: Use the output of `kubectl get services,namespaces --all-namespaces --output yaml`.
serving-changed:
  before: |
    metallb: {values: {}}
  site: |
    metallb: {values: {speaker: {nodeSelector: {role: edge}}}}
  fix: Confirm that the pods can still run where they are needed, and allow the hazard.
sessions-interrupted:
  before: |
    metallb: {version: 0.16.1, backend: native}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 90s}
  site: |
    metallb: {version: 0.16.1, backend: native}
    pools:
      web: {addresses: [198.51.100.0/28], advertise: bgp}
    peers:
      tor: {peerAddress: 10.0.0.1, holdTime: 30s}
  fix: Change one router at a time. With only one, allow the hazard, and push the change in a maintenance window.
site-removed:
  example: A commit deletes `sites/ams1` with its output.
  fix: Retire the cluster first, or stop it from pruning MetalLB. Then allow the hazard in a site that remains.
target-changed:
  before: |
    target: flux
  site: |
    target: argocd
  fix: Suspend the old engine, run `gitops-gen adopt`, and allow the hazard.
wiring-changed:
  before: |
    patches: []
  site: |
    patches:
      - target: {kind: HelmRelease, name: metallb}
        patch: {spec: {kubeConfig: {secretRef: {name: other-cluster}}}}
  fix: Read in the engine's documentation what the field does to a live object. If that is what you want, allow the hazard.
wiring-left-behind:
  example: On Flux, `crds` changes from `reference` to `vendor`, so the Kustomization that fetched the CRDs is not needed.
  fix: Allow the hazard, and once the commit is live, run the command that the hint gives.
layer-name-reused:
  before: |
    metallb: {layerNames: {release: network}}
  site: |
    metallb: {layerNames: {config: network}}
  fix: Free the name in one commit, wait until that is live, and use it in the next.
layer-rename-orphans:
  before: |
    target: helmfile
  site: |
    target: helmfile
    metallb: {layerNames: {config: metallb-pools}}
  fix: Rename the layer in a commit of its own. On Helmfile, allow the hazard and run the command in its hint afterwards.
layer-renamed:
  example: A live Flux site sets `metallb.layerNames.config` to `metallb-pools`.
  fix: Change each `dependsOn` on the old name. If nothing prunes the old Kustomization, delete it.
namespace-owner-changed:
  before: |
    metallb: {createNamespace: true}
  site: |
    metallb: {createNamespace: false}
  fix: Check that the Namespace's next owner sets the labels that it needs, and allow the hazard.
wiring-replaced:
  before: |
    flux: {version: "2.4", namespace: flux-system}
  site: |
    flux: {version: "2.4", namespace: networking}
  fix: Keep the name, or follow the hint, which stops the old object from deleting what it deployed.
