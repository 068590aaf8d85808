"""The log, the router, the runner, the processors and the view."""
