# For `promtool test rules`.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: a standby is no outage, but no leader is
    interval: 1m
    input_series:
      - {series: 'up{job="weir", instance="a"}', values: 1x5 0x20}
      - {series: 'up{job="weir", instance="b"}', values: 0x5 1x5 0x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="WeirDown"}', value: 1}]
  - name: money at risk
    interval: 1m
    input_series:
      - {series: 'up{job="weir"}', values: 1x40}
      - {series: 'weir_nodes{group="cloud", state="terminating"}', values: 1x40}
      - {series: 'weir_budget_amount{workspace="vision"}', values: 100x40}
      - {series: 'weir_budget_spent{workspace="vision"}', values: 70+1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="WeirTerminationStuck"}', value: 1}
          - {labels: '{alertname="WeirBudgetLow"}', value: 1}
