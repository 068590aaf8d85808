"""What runs a processor exactly once: the runner, its tasks, the worker and maintenance."""
