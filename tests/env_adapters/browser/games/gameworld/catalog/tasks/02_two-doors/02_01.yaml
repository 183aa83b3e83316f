task_id: "02_01"
game_id: 02_two-doors
task_prompt: Bring both blocks to the green.
evaluator_config:
  objective:
    reach:
      metrics.red: {start: 0, target: 2}
      metrics.blue: 2
  metrics_fields: [metrics.red, metrics.blue]
