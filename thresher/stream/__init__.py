"""Stream processing: one module for each processor, the judge that they share, and the router."""
