"""When a key is scored: at a few early counts, at 100, and at each doubling after that."""

FINAL = 100
POINTS = (5, 10, 20, 50, *(FINAL << doublings for doublings in range(32)))
