"""The machine under thresher: SQLite, free disk, signals, timers, memory settings and compiled kernels."""
