# Generated from the source by `make crds`.
nameReference:
- kind: MutatingAdmissionPolicy
  fieldSpecs:
  - kind: MutatingAdmissionPolicyBinding
    path: spec/policyName
