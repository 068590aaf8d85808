"""All trend counting: sketches, time buckets and thinning. `analysis.trends` answers queries from it."""
