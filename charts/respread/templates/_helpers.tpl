{{/* The admission policies, and the operator's check on them, need "respread" in it. */}}
{{- define "respread.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- if and (regexMatch "^[a-z]" $release) (contains "respread" $release) -}}
{{ $release }}
{{- else -}}
respread-{{ $release | trunc 45 | trimSuffix "-" }}
{{- end -}}
{{- end -}}

{{/* A file that the manifests have too, under this release's name and namespace. */}}
{{- define "respread.shared" -}}
{{- $root := index . 0 -}}
{{- $text := $root.Files.Get (printf "files/%s" (index . 1)) -}}
{{- $text = $text | replace "namespace: respread-system" (printf "namespace: %q" $root.Release.Namespace) -}}
{{ regexReplaceAll "(?m)^(  |    )(name|policyName): respread" $text (printf "${1}${2}: %s" (include "respread.name" $root)) }}
{{- end -}}

{{- define "respread.metadata" -}}
name: {{ include "respread.name" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{/* What the operator's pods and the cleanup's have in common. */}}
{{- define "respread.pod" -}}
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "respread.image" -}}
{{- $image := .Values.image -}}
{{ print $image.repository (empty $image.digest | ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest)) | quote }}
{{- end -}}

{{- define "respread.container" -}}
name: respread
image: {{ include "respread.image" . }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.resources }}
securityContext: {{ toJson .Values.securityContext }}
{{- end -}}
