"""Under all the rest: SQLite, free disk, signals, timers, memory settings, compiled kernels and argument checks."""
