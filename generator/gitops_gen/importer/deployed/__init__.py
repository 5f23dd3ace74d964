"""Read MetalLB as the repository deploys it: after Kustomize, Helm, and what Kustomizations or Applications set."""
