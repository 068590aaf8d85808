"""What processors remember: per-key aggregates, sketches and the store that holds them."""
