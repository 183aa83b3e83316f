task_id: "01_01"
game_id: 01_ledge
task_prompt: Take all four coins, with the lamp lit.
evaluator_config:
  objective:
    reach:
      metrics.coins: 4
    require:
      game_state.lamp: true
  metrics_fields: [game_state.player.x]
