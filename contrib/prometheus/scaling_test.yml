# Run with: promtool test rules scaling_test.yml
rule_files: [scaling.yml]
evaluation_interval: 1m
tests:
  - name: an undersized group grows to what it needs, and shrinks again
    interval: 1m
    input_series:
      - {series: 'kube_deployment_spec_replicas{namespace="shop",deployment="orders-service"}', values: 2 2 6 6}
      - {series: 'backlog_records{component="orders"}', values: 9000 20000 5000 10}
      - {series: 'backlog_consumers_needed{component="orders"}', values: _ 6 6 3}
    promql_expr_test:
      - {expr: max(deployment:replicas:wanted), eval_time: 0m, exp_samples: [{labels: '{}', value: 2}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 1m, exp_samples: [{labels: '{}', value: 6}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 3m, exp_samples: [{labels: '{}', value: 3}]}

  - name: a poisoned or crashing group stays as it is, whatever its backlog and members
    interval: 1m
    input_series:
      - {series: 'kube_deployment_spec_replicas{namespace="shop",deployment="orders-service"}', values: 3x5}
      - {series: 'backlog_records{component="orders"}', values: 1000+100000x5}
      - {series: 'backlog_members{component="orders"}', values: 3 1 0 5 7 7}
      - {series: 'backlog_consumers_needed{component="orders"}', values: 3 stale}
    promql_expr_test:
      - {expr: max(deployment:replicas:wanted), eval_time: 2m, exp_samples: [{labels: '{}', value: 3}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 5m, exp_samples: [{labels: '{}', value: 3}]}

  - name: a failed measurement changes nothing
    interval: 1m
    input_series:
      - {series: 'kube_deployment_spec_replicas{namespace="shop",deployment="orders-service"}', values: 4x3}
      - {series: 'backlog_records{component="orders"}', values: 0 stale}
      - {series: 'backlog_idle_seconds{component="orders"}', values: 60 stale}
    promql_expr_test:
      - {expr: max(deployment:replicas:wanted), eval_time: 0m, exp_samples: [{labels: '{}', value: 4}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 3m, exp_samples: [{labels: '{}', value: 4}]}

  - name: it goes to zero only when long idle and empty, and waiting data wakes one
    interval: 1m
    input_series:
      - {series: 'kube_deployment_spec_replicas{namespace="shop",deployment="orders-service"}', values: 2 2 2 0 0}
      - {series: 'backlog_records{component="orders"}', values: 0 5 0 0 1}
      - {series: 'backlog_idle_seconds{component="orders"}', values: 600 1900 1960 2020 0}
    promql_expr_test:
      - {expr: max(deployment:replicas:wanted), eval_time: 0m, exp_samples: [{labels: '{}', value: 2}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 1m, exp_samples: [{labels: '{}', value: 2}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 2m, exp_samples: [{labels: '{}', value: 0}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 3m, exp_samples: [{labels: '{}', value: 0}]}
      - {expr: max(deployment:replicas:wanted), eval_time: 4m, exp_samples: [{labels: '{}', value: 1}]}

  - name: with no replica count and no need, there is no answer
    interval: 1m
    input_series:
      - {series: 'backlog_records{component="orders"}', values: 9000}
    promql_expr_test:
      - {expr: max(deployment:replicas:wanted), eval_time: 0m}
