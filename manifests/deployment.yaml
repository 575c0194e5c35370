apiVersion: apps/v1
kind: Deployment
metadata:
  name: respread
  namespace: respread-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
  template:
    metadata:
      labels:
        app.kubernetes.io/name: respread
    spec:
      serviceAccountName: respread
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 15
      # No runAsUser: OpenShift assigns one, and elsewhere the image's is used.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      # A hard rule, as a node that held both replicas could take them down together. Dead and
      # cordoned nodes do not count, so a single node still runs both.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: respread
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: respread
      tolerations:
        - key: node.kubernetes.io/not-ready
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 15
        - key: node.kubernetes.io/unreachable
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 15
      containers:
        - name: respread
          image: respread
          args: [run, "--listen=:8080"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Some fence agents need a temporary folder.
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: respread
  namespace: respread-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
---
apiVersion: v1
kind: Service
metadata:
  name: respread-metrics
  namespace: respread-system
  labels:
    app.kubernetes.io/name: respread
spec:
  clusterIP: None
  # A replica that is not ready has the most to say.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: respread
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
