task_id: "02_02"
game_id: 02_two-doors
task_prompt: Bring both blocks to the green in two moves each.
evaluator_id: game_api_metric
task_target_score_field: 4
max_steps: 2
evaluator_config:
  aggregate_score_fields: [metrics.red, metrics.blue]
