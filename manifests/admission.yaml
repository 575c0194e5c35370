# RBAC can only grant whole verbs. These hold Respread's account to the changes that it needs.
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
      expression: request.userInfo.username == 'system:serviceaccount:respread-system:respread'
  variables:
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: ourLabels
      expression: "['respread.io/stranded']"
  validations:
    - message: Respread may not change a pod's spec or finalizers
      reason: Forbidden
      expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers
    - message: Respread may change only its own labels
      reason: Forbidden
      expression: >-
        variables.labels.all(k, k in variables.ourLabels || variables.oldLabels[?k] == variables.labels[?k]) &&
        variables.oldLabels.all(k, k in variables.ourLabels || k in variables.labels)
    - message: Respread may not change a pod's annotations or owners
      reason: Forbidden
      expression: >-
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
    - message: Respread may mark only the pods of VMs and StatefulSets as stranded
      reason: Forbidden
      expression: >-
        !('respread.io/stranded' in variables.labels) ||
        object.metadata.?ownerReferences.orValue([]).exists(owner,
          owner.kind in ['StatefulSet', 'VirtualMachineInstance', 'Pod'])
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
      expression: request.userInfo.username == 'system:serviceaccount:respread-system:respread'
  validations:
    - message: Respread may delete only pods that are marked as stranded
      reason: Forbidden
      expression: >-
        'respread.io/stranded' in oldObject.metadata.?labels.orValue({})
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
      expression: request.userInfo.username == 'system:serviceaccount:respread-system:respread'
  variables:
    - name: othersTaints
      expression: >-
        [object, oldObject].map(node, node.spec.?taints.orValue([]).filter(taint,
          !([taint.key, taint.?value.orValue(''), taint.effect] in [
            ['node.kubernetes.io/out-of-service', 'respread', 'NoExecute']])))
  validations:
    - message: Respread may change nothing on a node but taints
      reason: Forbidden
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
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
      expression: request.userInfo.username == 'system:serviceaccount:respread-system:respread'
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
