# What the user docs of commit cb09f82 offer to programs. Nothing here may be edited or removed.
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
    - --fail-each [node|zone
    - -n, --namespace NS
  status: ["-o, --output [table|json", --kubeconfig PATH, --context NAME]
  explain:
    - "[OPTIONS] KIND/NAME"
    - -n, --namespace NS
    - -f, --filename PATH
    - -o, --output [table|json
    - --policy FILE
    - --kubeconfig PATH
    - --context NAME
  completion: ["bash|zsh|fish"]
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
         fix: {summary: "", command: "", yaml: "", step: 0}}
    input: {objects: {}, files: 0, filesPassedOver: 0, objectsPassedOver: 0}
    skipped: [{kind: "", reason: "", checks: [""]}]
    unreadable: [""]
  plan:
    workloads: 0
    moves:
      - {kind: "", namespace: "", name: "", pod: "", from: "", to: "", policy: "", method: "",
         steering: "", cause: "", enforced: true}
    placements: [{kind: "", namespace: "", name: "", before: {n2: 0}, after: {n2: 0}}]
    unmet: [{kind: "", namespace: "", name: "", policy: "", reason: "", message: ""}]
    load:
      - {policy: "", source: "", bands: {cpu: {low: 0.0, mean: 0.0, high: 0.0}},
         nodes: [{name: "", before: {cpu: 0.0}, after: {cpu: 0.0}}]}
    unhandled: [{policy: "", section: "", kind: "", pods: 0}]
    failure:
      nodes: [""]
      loseEveryReplica: [{kind: "", namespace: "", name: "", replicas: 0, left: 0}]
      unplaceable: [{kind: "", namespace: "", name: "", node: "", message: "", certain: true}]
      stranded: [{kind: "", namespace: "", name: "", node: "", message: ""}]
    input: {objects: {}}
    skipped: [{kind: "", reason: ""}]
    unreadable: [""]
  failEach:
    failures: [{node: "", nodes: [""], stranded: [{kind: "", namespace: "", name: ""}]}]
  status:
    needsAPerson: true
    leader: {identity: "", namespace: "", renewedAt: ""}
    policies: [{name: "", mode: "", status: {}}]
    items: [{subject: "", message: "", needsAPerson: true, command: ""}]
  explain:
    policy: ""
    placement: {n2: 0}
    reason: ""
    message: ""
    remedy: ""
    ifNodeFailed: [{node: "", message: ""}]
    input: {objects: {}}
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
# A gauge shows its labels only while it has a series. Of these, only the names are checked here.
metricNames:
  - respread_exact_steering
  - respread_fatal_failures
  - respread_fence_trouble
  - respread_gated_pods
  - respread_load_nodes_outside_band
  - respread_load_share
  - respread_load_unknown
  - respread_moves_held
  - respread_obstructed_outage
  - respread_policy_selects_nothing
  - respread_power_on
  - respread_releasing_workloads
  - respread_survival_unknown
  - respread_unguarded
  - respread_unhandled_pods
  - respread_unreadable_objects
  - respread_unrecorded_outage
  - respread_vetoed_nodes
labelValues:
  cause: [DisruptionBudget, SeveralBudgets, TryLater, Denied, PodChanged]
  method: [Evict, Surge, Migrate]
  outcome: [Improved, LandedNoBetter, TimedOut, EvictionRefused, MigrationFailed, Withdrawn, Interrupted]
  phase: [Stranded, Fencing, Releasing, Released, Recovered]
  reason: [Observing, KeptOff]
  waiting_for: [NoProof]
  fate: [Stalled]
