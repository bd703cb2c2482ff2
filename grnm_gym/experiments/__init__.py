"""What a user does with a task: evaluate, tune, evolve, compare and show."""
