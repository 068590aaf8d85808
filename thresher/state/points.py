"""When a key is scored: at a few early counts, at 100, and at each doubling after that."""

FIRST_LOOK = 3  # pages at which a host that is plainly spam gets its verdict, ahead of the first point
FINAL = 100
POINTS = (5, 10, 20, 50, *(FINAL << doublings for doublings in range(32)))
