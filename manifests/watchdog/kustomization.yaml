# Apply this by itself, and under no other namespace or prefix: the operator knows its names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - account.yaml
  - daemonset.yaml
images:
  - name: respread
    newName: respread
    newTag: 0.1.0
