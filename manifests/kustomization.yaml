apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - rbac.yaml
  - admission.yaml
  - deployment.yaml
# No image is published. Build and push one, and name it here or in an overlay.
images:
  - name: respread
    newName: respread
    newTag: 0.1.0
