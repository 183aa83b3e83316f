game_name: 02_two-doors
player_mode: cooperative
width: 320
height: 160
game_rules: |
  Both blocks must reach the green. The black is a pit.
game_roles:
  - name: red
    prompt:
      role_section: You are the red block.
    computer_use_controls:
      allowed_keys: [a, d]
      allow_clicks: false
  - name: blue
    prompt:
      role_section: You are the blue block.
    computer_use_controls:
      allowed_keys: [ArrowLeft, ArrowRight]
      allow_clicks: false
