# Generated from the source by `make crds`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- nodefailovers.yaml
- placementpolicies.yaml
- podmoves.yaml
