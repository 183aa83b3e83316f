game_name: 01_ledge
player_mode: single
width: 320
height: 160
game_rules: |
  Walk along the ledge. Stepping off its left end loses the attempt.
game_roles:
  - name: player
    prompt:
      role_section: You are the red block.
      computer_use_controls_section: The arrows walk. A click lights the lamp at the top right.
    computer_use_controls:
      allowed_keys: [ArrowLeft, ArrowRight]
      allow_clicks: true
      hold_duration: 0.2
