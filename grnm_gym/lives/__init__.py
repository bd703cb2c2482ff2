"""Running lives: tasks, seeds, workers, and the compiled and the stepped loop."""
