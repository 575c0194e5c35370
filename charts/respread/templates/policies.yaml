{{- $isServed := .Capabilities.APIVersions.Has "respread.io/v1alpha1/PlacementPolicy" }}
{{- range $name, $spec := .Values.policies }}
---
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: {{ $name | quote }}
  labels:
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
  annotations:
    helm.sh/resource-policy: keep
    {{- if not $isServed }}
    # Until its CRD is there it has to be a hook. The next upgrade adopts it.
    helm.sh/hook: post-install,post-upgrade
    # By default a hook is created anew each time, which would erase a pause or a freeze.
    helm.sh/hook-delete-policy: hook-failed
    meta.helm.sh/release-name: {{ $.Release.Name | quote }}
    meta.helm.sh/release-namespace: {{ $.Release.Namespace | quote }}
    {{- end }}
spec: {{ toJson $spec }}
{{- end }}
