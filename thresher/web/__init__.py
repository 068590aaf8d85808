"""The dashboard, the JSON API and the metrics: HTTP in, one library call, JSON out."""
