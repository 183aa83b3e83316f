"""Who answers the loop: three providers, the explorer and the replay player."""
