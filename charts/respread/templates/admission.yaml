{{ include "respread.shared" (list . "admission.yaml") }}
{{- if .Values.steering.enabled }}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
---
{{ include "respread.shared" (list . "steering-v1.yaml") }}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" }}
---
{{ include "respread.shared" (list . "steering-v1beta1.yaml") }}
{{- end }}
{{- end }}
