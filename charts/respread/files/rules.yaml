# A copy, made by `make crds`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: respread
spec:
  groups:
    - name: respread
      rules:
        - alert: RespreadReplicasCrowded
          expr: |-
            max by (policy, workload_namespace, workload_kind, workload) (
              respread_workload_skew > 1 or respread_workload_broken_anti_affinity_pairs > 0)
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Replicas have been crowded on a node or zone for 30 minutes.
            description: >-
              {{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} is not
              spread. For the reason, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadreplicascrowded
        - alert: RespreadReplicasMisplaced
          expr: |-
            max by (policy, workload_namespace, workload_kind, workload) (
              respread_workload_misplaced_replicas) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Replicas have broken a required rule of their own for 30 minutes.
            description: >-
              {{ $value }} replicas of {{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }}
              run where their spec forbids. For the reason, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadreplicasmisplaced
        - alert: RespreadNodeFlapping
          expr: |-
            max by (node) (respread_node_outages) >= 3
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: A node keeps failing and coming back.
            description: >-
              Node {{ $labels.node }} has had {{ $value }} unplanned outages within a day. Its pods are
              interrupted each time, and a short outage is not failed over. Drain it, and find the cause.
            runbook_url: docs/how-to/alerts.md#respreadnodeflapping
        - alert: RespreadMovesFailing
          expr: |-
            max by (policy, reason) (respread_unmet_workloads{reason=~"BackingOff|Repacked"}) > 0
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: Moves keep failing, or the replicas keep piling up again.
            description: >-
              {{ $value }} workloads of policy {{ $labels.policy }} are {{ $labels.reason }}.
            runbook_url: docs/how-to/alerts.md#respreadmovesfailing
        - alert: RespreadMovesBlocked
          expr: |-
            max by (policy, reason) (
              respread_unmet_workloads{reason=~"BlockedByBudget|OverlappingBudgets|TooManyMoves|NoExactSteering|CannotMigrate|WaitingToMigrate"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Moves cannot start.
            description: >-
              {{ $value }} workloads of policy {{ $labels.policy }} are held by {{ $labels.reason }}.
            runbook_url: docs/how-to/alerts.md#respreadmovesblocked
        - alert: RespreadMovesOverdue
          expr: |-
            max by (policy) (respread_overdue_moves) > 0
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: A move has not ended, or has not started, by its deadline.
            description: >-
              {{ $value }} moves or workloads of policy {{ $labels.policy }} are overdue. To see which, run:
              respread status
            runbook_url: docs/how-to/alerts.md#respreadmovesoverdue
        - alert: RespreadDrainStuck
          expr: |-
            max by (node) (respread_drain_pods{reason!="NodeDownInDrain"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: A node that is being drained still has pods after 30 minutes.
            description: >-
              Node {{ $labels.node }} still has pods. To see why, run: respread plan --drain {{ $labels.node }}
            runbook_url: docs/how-to/alerts.md#respreaddrainstuck
        - alert: RespreadNodeDownInDrain
          expr: |-
            max by (node) (respread_drain_pods{reason="NodeDownInDrain"}) > 0
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: A node went down before its drain had ended.
            description: >-
              Node {{ $labels.node }} is not Ready and still has pods, which may be down. It is cordoned, so
              it is not fenced. To see which pods, run: respread status
            runbook_url: docs/how-to/alerts.md#respreadnodedownindrain
        - alert: RespreadWorkloadDown
          expr: |-
            max by (workload_namespace, workload_kind, workload) (respread_workload_down_seconds) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A workload or VM has had no Ready replica for 15 minutes.
            description: >-
              For the cause, run: respread explain {{ $labels.workload_kind }}/{{ $labels.workload }}
              -n {{ $labels.workload_namespace }}
            runbook_url: docs/how-to/alerts.md#respreadworkloaddown
        - alert: RespreadPodsPending
          expr: |-
            max by (policy, workload_namespace) (respread_pending_pods) > 0
          for: 20m
          labels:
            severity: warning
          annotations:
            summary: The scheduler has found no node for some pods for 20 minutes.
            description: >-
              Pods or VMs in {{ $labels.workload_namespace }} are Pending. To see what they lack, and which
              moves would place them, run: respread status
            runbook_url: docs/how-to/alerts.md#respreadpodspending
        - alert: RespreadLoadUneven
          expr: |-
            max by (policy) (respread_load_nodes_outside_band > 0 or respread_load_unknown > 0)
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: The load of a node pool has been uneven or unknown for an hour.
            description: >-
              For the reason, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadloaduneven
        - alert: RespreadWorkloadsStranded
          expr: |-
            sum by (node, failover) (
              respread_stranded_workloads{waiting_for=~"NoProof|SharedVolume|Storm"}) > 0
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: Workloads are down, and wait for proof that their node is off.
            description: >-
              {{ $value }} workloads are stranded on {{ $labels.node }}. Only once that machine is powered
              off, run: kubectl patch nodefailover {{ $labels.failover }} --type merge
              -p '{"spec":{"confirmedOff":true}}'
            runbook_url: docs/how-to/alerts.md#respreadworkloadsstranded
        - alert: RespreadReleaseStuck
          expr: |-
            max by (node) (respread_releasing_workloads or respread_unrecorded_outage) > 0
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: Force-deleting the pods of a failed node keeps failing.
            description: >-
              API calls for the failover of {{ $labels.node }} are refused or hang. To see which, run:
              kubectl describe nodefailovers
            runbook_url: docs/how-to/alerts.md#respreadreleasestuck
        - alert: RespreadFailoverOverdue
          expr: |-
            max by (node, failover) (respread_overdue_outage) > 0 unless on (node)
              ALERTS{alertname=~"RespreadWorkloadsStranded|RespreadReleaseStuck", alertstate="firing"}
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: Workloads are down, and their failover has taken longer than it should.
            description: >-
              Workloads are still stranded on {{ $labels.node }}. To see what they wait for, run: kubectl
              describe nodefailover {{ $labels.failover }}
            runbook_url: docs/how-to/alerts.md#respreadfailoveroverdue
        - alert: RespreadUnhandledNodeDown
          expr: |-
            max by (policy, node) (respread_unhandled_node_down) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A node is down, and no policy fails its VMs or stateful pods over.
            description: >-
              Pods on {{ $labels.node }} wait for it to return. For the cause, run: kubectl describe
              placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadunhandlednodedown
        - alert: RespreadFailoverObstructed
          expr: |-
            max by (node, failover) (respread_obstructed_outage) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Tainting a failed node, or labelling or deleting its pods, keeps failing.
            description: >-
              To see which, run: kubectl get nodefailover {{ $labels.failover }}
              -o jsonpath='{.status.obstacle}'
            runbook_url: docs/how-to/alerts.md#respreadfailoverobstructed
        - alert: RespreadFailoverVetoed
          expr: |-
            max by (policy, vetoed_by) (respread_vetoed_nodes) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: One policy would stop another's failover.
            description: >-
              On {{ $value }} nodes, {{ $labels.vetoed_by }} would block the fence or the taint. For the
              remedy, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadfailovervetoed
        - alert: RespreadFailoverStorm
          expr: |-
            count(respread_stranded_workloads{waiting_for="Storm"}) > 0
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: Too many nodes are not Ready for automatic failover.
            description: >-
              {{ $value }} failovers are on hold. Check the network and the control plane first.
            runbook_url: docs/how-to/alerts.md#respreadfailoverstorm
        - alert: RespreadFailoverStalled
          expr: |-
            sum by (node, failover) (
              respread_stalled_workloads or
              respread_stranded_workloads{waiting_for!~"NoProof|SharedVolume|Storm"}) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: Workloads from a failed node are still not running.
            description: >-
              {{ $value }} workloads from {{ $labels.node }} do not run. For the reason, run: kubectl describe
              nodefailover {{ $labels.failover }}
            runbook_url: docs/how-to/alerts.md#respreadfailoverstalled
        - alert: RespreadFencingFailed
          expr: |-
            max by (node, failover) (respread_fencing_failed) > 0
          labels:
            severity: warning
          annotations:
            summary: A failed node could not be powered off.
            description: >-
              Fencing {{ $labels.node }} failed. For the cause, run: kubectl describe nodefailover
              {{ $labels.failover }}
            runbook_url: docs/how-to/alerts.md#respreadfencingfailed
        - alert: RespreadNodeUnfenceable
          expr: |-
            max by (node) (respread_fence_trouble{state="Unfenceable"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A node could not be powered off if it failed.
            description: >-
              No level of the fence of {{ $labels.node }} works. For the cause, run: respread
              fence-check {{ $labels.node }}
            runbook_url: docs/how-to/alerts.md#respreadnodeunfenceable
        - alert: RespreadFenceInDoubt
          expr: |-
            max by (node, state) (respread_fence_trouble{state!="Unfenceable"}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: A node's fence has a broken level, or has not been checked.
            description: >-
              The fence of {{ $labels.node }} is {{ $labels.state }}. For the cause, run: respread
              fence-check {{ $labels.node }}
            runbook_url: docs/how-to/alerts.md#respreadfenceindoubt
        - alert: RespreadMachineNotBack
          expr: |-
            max by (node, failover) (respread_power_on or respread_awaited_node) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: A failed or fenced machine has not come back.
            description: >-
              {{ $labels.node }} is still not Ready. For the cause, run: kubectl describe nodefailover
              {{ $labels.failover }}
            runbook_url: docs/how-to/alerts.md#respreadmachinenotback
        - alert: RespreadUnguarded
          expr: |-
            max(respread_unguarded) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The admission policies that restrict Respread's account are not in force.
            description: >-
              Only RBAC limits what it may do to pods and nodes. For the cause, run: respread status
            runbook_url: docs/how-to/alerts.md#respreadunguarded
        - alert: RespreadFalseProof
          expr: |-
            max by (node, failover) (respread_false_proof) > 0
          labels:
            severity: critical
          annotations:
            summary: A node was failed over as powered off, but it was still running.
            description: >-
              {{ $labels.node }} came back without a reboot, so the workloads in NodeFailover
              {{ $labels.failover }} may have run twice.
            runbook_url: docs/how-to/alerts.md#respreadfalseproof
        - alert: RespreadCoverageGap
          expr: |-
            max by (policy, workload_namespace, workload, reason) (respread_coverage_gaps) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A node agent is missing from nodes, or will be after a reboot.
            description: >-
              DaemonSet {{ $labels.workload_namespace }}/{{ $labels.workload }} has {{ $value }} gaps:
              {{ $labels.reason }}. For the fix, run: respread audit -n {{ $labels.workload_namespace }}
            runbook_url: docs/how-to/alerts.md#respreadcoveragegap
        - alert: RespreadPolicyNotReady
          expr: |-
            min by (policy) (respread_policy_ready) == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A policy is invalid and acts on nothing.
            description: >-
              For the error, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadpolicynotready
        - alert: RespreadPolicySelectsNothing
          expr: |-
            max by (policy) (respread_policy_selects_nothing) == 1
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: A selector of a policy matches nothing.
            description: >-
              For the selector, run: kubectl describe placementpolicy {{ $labels.policy }}
            runbook_url: docs/how-to/alerts.md#respreadpolicyselectsnothing
        - alert: RespreadWouldNotSurvive
          expr: |-
            max by (policy, of) (respread_fatal_failures) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: One failure would leave a workload down until a person acts.
            description: >-
              The workloads of policy {{ $labels.policy }} would not survive {{ $value }} of the single
              failures. For each, run: respread plan --fail-each {{ $labels.of }}
            runbook_url: docs/how-to/alerts.md#respreadwouldnotsurvive
        - alert: RespreadUnreadableObjects
          expr: |-
            max by (kind) (respread_unreadable_objects) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Respread cannot read some objects.
            description: >-
              {{ $value }} objects of the kind {{ $labels.kind }} cannot be read. The leader's log names them.
            runbook_url: docs/how-to/alerts.md#respreadunreadableobjects
        - alert: RespreadPodsGated
          expr: |-
            max(respread_gated_pods) > 0 or
            (max(last_over_time(respread_exact_steering[1d])) == 1 and on () absent(respread_leader == 1))
          for: 2m
          labels:
            severity: warning
          annotations:
            summary: New pods may be waiting at Respread's scheduling gate.
            description: >-
              A gate is not being lifted, or no replica is there to lift one. Only workloads with an
              open move are affected. The runbook has the command that frees them.
            runbook_url: docs/how-to/alerts.md#respreadpodsgated
        - alert: RespreadNoLeader
          expr: |-
            absent(respread_leader == 1)
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Respread has no leader.
            description: >-
              Nothing is spread or failed over, and the other alerts of Respread are silent.
            runbook_url: docs/how-to/alerts.md#respreadnoleader
        - alert: RespreadViewStale
          expr: |-
            respread_view_current == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A replica of Respread cannot see the cluster.
            description: >-
              A watch of {{ $labels.instance }} is down, so whatever depends on it is paused.
            runbook_url: docs/how-to/alerts.md#respreadviewstale
