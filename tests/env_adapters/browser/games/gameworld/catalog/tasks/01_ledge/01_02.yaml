task_id: "01_02"
game_id: 01_ledge
game_url_suffix: "?level=2"
task_prompt: Take two coins.
evaluator_id: game_api_metric
task_start_score_field: 0
task_target_score_field: 2
max_steps: 3
continue_on_fail: true
evaluator_config:
  score_field: metrics.coins
  end_field: terminal.isTerminal
  metrics_fields: [game_state.level]
