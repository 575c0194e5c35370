# A copy, made by `make crds`.
# RBAC can only grant whole verbs. These hold Respread's account to the changes that it needs.
# They know it by a made-up verb in its ClusterRole, as an overlay can change its name and namespace.
# Whoever has all verbs also has `escape`, and is left alone. The first line spares others the checks.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-nominations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  validations:
    # A write to the status can change labels and annotations too.
    - message: Respread may change nothing in a pod's status but the nominated node
      reason: Forbidden
      expression: >-
        dyn(object.status).all(k, k == 'nominatedNodeName' || dyn(oldObject.status)[?k] == dyn(object.status)[?k]) &&
        dyn(oldObject.status).all(k, k == 'nominatedNodeName' || k in dyn(object.status)) &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
    - message: Respread may nominate a node only for a pod at its gate, and clear that once it is bound
      reason: Forbidden
      expression: >-
        oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'respread.io/steer') ||
        object.status.?nominatedNodeName == oldObject.status.?nominatedNodeName ||
        has(oldObject.spec.nodeName) && !has(object.status.nominatedNodeName)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-nominations
spec:
  policyName: respread-nominations
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-migrations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubevirt.io]
        apiVersions: ["*"]
        resources: [virtualmachineinstancemigrations]
        operations: [CREATE, DELETE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  variables:
    - name: metadata
      expression: "(request.operation == 'DELETE' ? oldObject : object).metadata"
  validations:
    - message: Respread may create and delete only migrations of its own
      reason: Forbidden
      expression: >-
        variables.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind == 'PodMove' && variables.metadata.name == 'respread-' + owner.uid &&
          variables.metadata.?labels[?'respread.io/move'].orValue('') == owner.uid)
    # Without a node, a dry run shows whether this KubeVirt drops the selector.
    - message: Respread may migrate a VM only to one named node of this cluster
      reason: Forbidden
      expression: >-
        request.operation == 'DELETE' ||
        !has(object.spec.sendTo) && !has(object.spec.receive) &&
        (request.dryRun || 'kubernetes.io/hostname' in object.spec.?addedNodeSelector.orValue({}))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-migrations
spec:
  policyName: respread-migrations
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-pod-edits
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  variables:
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: ourLabels
      expression: "['respread.io/stranded', 'respread.io/surge', 'pod-template-hash']"
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: costs
      expression: "['controller.kubernetes.io/pod-deletion-cost', 'respread.io/deletion-cost']"
    - name: othersOwners
      expression: >-
        [object, oldObject].map(pod, pod.metadata.?ownerReferences.orValue([]).filter(owner,
          owner.kind != 'Deployment'))
    - name: controllers
      expression: >-
        [object, oldObject].map(pod, pod.metadata.?ownerReferences.orValue([]).filter(owner,
          owner.?controller.orValue(false)).map(owner, owner.kind))
    - name: isDetaching
      expression: >-
        variables.controllers == [['Deployment'], ['ReplicaSet']] &&
        'respread.io/surge' in variables.labels && !('pod-template-hash' in variables.labels)
    # The template hash is only ever moved between its own label and that of a surge.
    - name: hashes
      expression: >-
        [variables.labels, variables.oldLabels].map(labels,
          labels[?'pod-template-hash'].or(labels[?'respread.io/surge']).orValue(''))
  validations:
    - message: Respread may not change a pod's finalizers, or its spec but to lift its own gate
      reason: Forbidden
      expression: >-
        dyn(object.spec).all(k, k == 'schedulingGates' || dyn(oldObject.spec)[?k] == dyn(object.spec)[?k]) &&
        dyn(oldObject.spec).all(k, k == 'schedulingGates' || k in dyn(object.spec)) &&
        object.spec.?schedulingGates.orValue([]).filter(gate, gate.name != 'respread.io/steer') ==
          oldObject.spec.?schedulingGates.orValue([]).filter(gate, gate.name != 'respread.io/steer') &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers
    - message: Respread may change only its own labels
      reason: Forbidden
      expression: >-
        variables.labels.all(k, k in variables.ourLabels || variables.oldLabels[?k] == variables.labels[?k]) &&
        variables.oldLabels.all(k, k in variables.ourLabels || k in variables.labels)
    - message: Respread may not change a pod's template hash
      reason: Forbidden
      expression: variables.hashes[0] == variables.hashes[1]
    - message: Respread may change no annotation but the deletion cost
      reason: Forbidden
      expression: >-
        variables.annotations.all(k, k in variables.costs || variables.oldAnnotations[?k] == variables.annotations[?k]) &&
        variables.oldAnnotations.all(k, k in variables.costs || k in variables.annotations)
    - message: Respread may change a pod's owners only to begin or undo a surge
      reason: Forbidden
      expression: >-
        variables.isDetaching ?
          variables.othersOwners[0] == variables.othersOwners[1].filter(owner, !owner.?controller.orValue(false)) :
          variables.othersOwners[0] == variables.othersOwners[1] && (
            variables.controllers[0] == variables.controllers[1] ||
            size(variables.controllers[0]) == 0 && 'respread.io/surge' in variables.oldLabels)
    - message: Respread may mark as stranded only the pods of VMs and StatefulSets, and replicas that are not Ready
      reason: Forbidden
      expression: >-
        !('respread.io/stranded' in variables.labels) || 'respread.io/stranded' in variables.oldLabels ||
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind in ['StatefulSet', 'VirtualMachineInstance', 'Pod'] ||
          owner.?controller.orValue(false) && !(owner.kind in ['DaemonSet', 'Job', 'Node']) && (
            has(oldObject.metadata.deletionTimestamp) ||
            !oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-pod-edits
spec:
  policyName: respread-pod-edits
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-pod-deletions
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [DELETE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  validations:
    # Not the label itself, since a webhook that refuses it must not hold back a release.
    - message: Respread may delete only pods that can be marked as stranded
      reason: Forbidden
      expression: >-
        oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind in ['StatefulSet', 'VirtualMachineInstance', 'Pod'] ||
          owner.?controller.orValue(false) && !(owner.kind in ['DaemonSet', 'Job', 'Node']) && (
            has(oldObject.metadata.deletionTimestamp) ||
            !oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-pod-deletions
spec:
  policyName: respread-pod-deletions
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-node-edits
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  variables:
    - name: outOfService
      expression: >-
        [object, oldObject].map(node, node.spec.?taints.orValue([]).exists(taint,
          taint.key == 'node.kubernetes.io/out-of-service' && taint.effect == 'NoExecute'))
    - name: annotations
      expression: "[object, oldObject].map(node, node.metadata.?annotations.orValue({}))"
    - name: othersTaints
      expression: >-
        [object, oldObject].map(node, node.spec.?taints.orValue([]).filter(taint,
          !([taint.key, taint.?value.orValue(''), taint.effect] in [
            ['node.kubernetes.io/out-of-service', 'respread', 'NoExecute'],
            ['respread.io/steer', '', 'PreferNoSchedule']])))
  validations:
    - message: Respread may change nothing on a node but taints and its own annotations
      reason: Forbidden
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        variables.annotations.all(each, each.all(k,
          k == 'respread.io/outages' || k == 'respread.io/drain' && !(k in variables.annotations[0]) ||
          variables.annotations[0][?k] == variables.annotations[1][?k])) &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.spec.?unschedulable == oldObject.spec.?unschedulable &&
        object.spec.?providerID == oldObject.spec.?providerID &&
        object.spec.?podCIDRs == oldObject.spec.?podCIDRs &&
        object.spec.?externalID == oldObject.spec.?externalID &&
        object.spec.?configSource == oldObject.spec.?configSource
    - message: Respread may add and remove only its own taints
      reason: Forbidden
      expression: >-
        variables.othersTaints[0] == variables.othersTaints[1]
    - message: Respread may set its out-of-service taint only on a node whose state is Unknown
      reason: Forbidden
      expression: >-
        !variables.outOfService[0] || variables.outOfService[1] ||
        oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'Unknown')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-node-edits
spec:
  policyName: respread-node-edits
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-confirmations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [respread.io]
        apiVersions: ["*"]
        resources: [nodefailovers]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-respread
      expression: >-
        request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*respread') &&
        authorizer.group('respread.io').resource('guards').check('obey').allowed() &&
        !authorizer.group('respread.io').resource('guards').check('escape').allowed()
  validations:
    - message: Respread may not confirm that a machine is off
      reason: Forbidden
      expression: >-
        !object.spec.confirmedOff || (oldObject != null && oldObject.spec.confirmedOff)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-confirmations
spec:
  policyName: respread-confirmations
  validationActions: [Deny]
