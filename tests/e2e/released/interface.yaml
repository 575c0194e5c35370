# What commit d7ebdb2 offers to programs. Nothing here may be edited or removed.
entryPoints: [respread, kubectl-respread]
routes: [/healthz, /readyz, /metrics]
# For each command, what its help has to show: arguments, flags, choices and defaults.
commands:
  "": [--version, "-h, --help"]
  run:
    - --kubeconfig PATH
    - --context NAME
    - --listen HOST:PORT
    - "[default: 127.0.0.1:8080]"
    - --no-leader-elect
    - --log-format [json|console
    - "[default: json]"
  audit:
    - -f, --filename PATH
    - -o, --output [table|json
    - "[default: table]"
    - --kubeconfig PATH
    - --context NAME
    - -n, --namespace NS
    - --fail-on [critical|warning|info
    - "[default: warning]"
  plan:
    - -f, --filename PATH
    - -o, --output [table|json
    - "[default: table]"
    - --kubeconfig PATH
    - --context NAME
    - --policy FILE
    - --fail-node NODE
    - --fail-zone ZONE
  confirm-off: ["[OPTIONS] NODE", --yes, --kubeconfig PATH, --context NAME]
  fence-check: ["[OPTIONS] [NODE]", "-n, --namespace NS", --kubeconfig PATH, --context NAME]
  cleanup: [--kubeconfig PATH, --context NAME]
  demo: []
  sandbox: [--nodes INTEGER, "[default: 3;", --no-operator]
# Each key with a value of its type.
json:
  audit:
    findings:
      - {id: "", severity: "", kind: "", namespace: "", name: "", evidence: "",
         fix: {summary: "", command: "", yaml: ""}}
    skipped: [{kind: "", reason: "", checks: [""]}]
    unreadable: [""]
  plan:
    workloads: 0
    moves:
      - {kind: "", namespace: "", name: "", pod: "", from: "", to: "", policy: "", method: "",
         cause: "", enforced: true}
    placements: [{kind: "", namespace: "", name: "", before: {n2: 0}, after: {n2: 0}}]
    unmet: [{kind: "", namespace: "", name: "", policy: "", reason: "", message: ""}]
    failure:
      nodes: [""]
      loseEveryReplica: [{kind: "", namespace: "", name: ""}]
      unplaceable: [{kind: "", namespace: "", name: "", node: "", message: ""}]
      stranded: [{kind: "", namespace: "", name: "", node: "", message: ""}]
    skipped: [{kind: "", reason: ""}]
    unreadable: [""]
metrics:
  respread_coverage_gaps: [policy, workload_namespace, workload_kind, workload, reason]
  respread_decision_duration_seconds_count: []
  respread_decision_duration_seconds_sum: []
  respread_eviction_refusals_total: [cause]
  respread_failover_duration_seconds_bucket: [le]
  respread_false_proof: [node, failover]
  respread_fencing_failed: [node, failover]
  respread_leader: []
  respread_move_slots_used: [policy]
  respread_moves_total: [method, outcome]
  respread_outages: [phase]
  respread_policy_ready: [policy]
  respread_rebalance_duration_seconds_bucket: [le]
  respread_stalled_workloads: [node, failover, fate]
  respread_steered_nodes: []
  respread_stranded_workloads: [node, failover, waiting_for]
  respread_surging_pods: []
  respread_unmet_workloads: [policy, reason]
  respread_view_current: []
  respread_watch_events_total: [kind]
  respread_workload_broken_anti_affinity_pairs: [policy, workload_namespace, workload_kind, workload]
  respread_workload_skew: [policy, workload_namespace, workload_kind, workload, topology_key]
  respread_workloads: [policy]
labelValues:
  cause: [DisruptionBudget, SeveralBudgets, TryLater, Denied, PodChanged]
  method: [Evict, Surge]
  outcome: [Improved, LandedNoBetter, TimedOut, EvictionRefused, Withdrawn, Interrupted]
  phase: [Stranded, Fencing, Releasing, Released, Recovered]
  reason: [Observing, KeptOff]
  waiting_for: [NoProof]
  fate: [Stalled]
