apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: respread-system
# kube-prometheus-stack sees only what carries its Helm release's name.
labels:
  - pairs:
      release: kube-prometheus-stack
resources:
  - service-monitor.yaml
  - rules.yaml
configMapGenerator:
  - name: respread-dashboard
    files: [respread.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
