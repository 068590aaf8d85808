"""The Python API. `thresher` exports its names; docs/api.md is its manual."""
