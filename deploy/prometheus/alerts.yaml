# Alert rules for a scrape job named weir. `weir status` gives the details of each.
groups:
  - name: weir
    rules:
      # A standby answers 503, so only one server is ever up.
      - alert: WeirDown
        expr: absent(up{job="weir"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No server leads. Jobs run on, but none starts, and no rented node is given back."
      - alert: WeirStoreNotWritable
        expr: weir_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The server refuses changes: its disk is full, or its database is failing."
      - alert: WeirHeld
        expr: weir_held == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "A restored server waits for `weir review accept`, while rented nodes go on costing."
      - alert: WeirTerminationStuck
        expr: weir_nodes{state="terminating"} > 0
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "The group {{ $labels.group }} has had terminating nodes for 30 minutes, and they still cost."
      - alert: WeirUnknownInstances
        expr: weir_unknown_instances > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} instances have this installation's tag and belong to no node."
      - alert: WeirLeaderFlapping
        expr: changes(max(weir_epoch)[30m:1m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Servers keep restarting, or taking over from each other."
      - alert: WeirDiskLow
        expr: weir_disk_free_bytes / weir_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Less than a tenth of the state directory's disk is free."
      - alert: WeirCommitsSlow
        expr: histogram_quantile(0.9, rate(weir_commit_duration_seconds_bucket[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in ten takes more than 250 ms."
      - alert: WeirNodesUnreachable
        expr: weir_nodes{state="unreachable"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes of {{ $labels.group }} are silent."
      - alert: WeirGpusWithheld
        expr: weir_gpus_withheld > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} GPUs of {{ $labels.group }} are not offered."
      - alert: WeirNodeGroupFailing
        expr: weir_node_group_errors > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.group }} has errors, such as a stock-out or refused credentials."
      - alert: WeirEngineDown
        expr: weir_engine_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The engine of the pool {{ $labels.pool }} does not answer."
      - alert: WeirBudgetLow
        expr: weir_budget_spent > 0.9 * weir_budget_amount
        labels: {severity: warning}
        annotations:
          summary: "The workspace {{ $labels.workspace }} has spent nine tenths of its budget."
      - alert: WeirWebhookFailing
        expr: weir_webhook_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The webhook {{ $labels.webhook }} takes no events."
      - alert: WeirLoginsFailing
        expr: increase(weir_failed_logins_total[10m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "Someone keeps trying wrong keys."
      - alert: WeirCertificateExpiring
        expr: weir_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The server has not renewed its certificate; see its log."
