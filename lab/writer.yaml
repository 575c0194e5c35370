# A stateful pod that writes to the lab's shared disk, and a policy that fails it over.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: writer, namespace: default}
spec:
  selector: {matchLabels: {app: writer}}
  template:
    metadata: {labels: {app: writer}}
    spec:
      containers:
        - name: writer
          image: docker.io/lab/busybox:1
          command:
            - sh
            - -c
            - >-
              trap exit TERM; while true;
              do echo "$POD $NODE" | dd of=/dev/vdb conv=sync,fsync status=none; sleep 1; done
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
---
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata: {name: writer}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}
  failover:
    workloads: [StatefulSet]
    fencing: {agents: {}, powerOn: AfterRelease}
