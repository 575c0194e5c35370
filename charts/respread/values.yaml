image:
  # No image is published. Build and push one, and name it here.
  repository: respread
  # Empty means the chart's appVersion. A digest wins over it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}
env: []
podLabels: {}
podAnnotations: {}
# For files that fence agents read, such as an ssh key. /tmp is writable already.
volumes: []
volumeMounts: []

# A replica has five minutes to start.
startupProbe: {periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
livenessProbe: {periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
readinessProbe: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}

priorityClassName: system-cluster-critical
nodeSelector: {}
affinity: {}
# Added to those that get a replica off a dead node in 15 s.
tolerations: []

# No runAsUser: OpenShift assigns one, and elsewhere the image's is used.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# The admission policy for exact landings, in the version that the cluster serves, if any.
steering:
  enabled: true

# An agent on each node, for `fencing.watchdog`. It is privileged, and has the namespace
# respread-watchdog to itself. No machine is armed until a policy asks for it.
watchdog:
  enabled: false
  device: /dev/watchdog
  # In seconds. An agent that crashes has this long to restart, or its machine is reset.
  timeout: 30
  # UDP, on the nodes' own addresses.
  port: 9473
  nodeSelector: {kubernetes.io/os: linux}
  resources:
    requests: {cpu: 50m, memory: 48Mi}
    limits: {memory: 128Mi}

# The first two need the Prometheus Operator. kube-prometheus-stack wants `release: <its name>`.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# After an uninstall, a Job removes whatever is left on pods and nodes.
cleanup:
  enabled: true

# The specs of PlacementPolicies, by name. Helm never deletes one.
policies: {}
