"""Measurements of the installed command. Run one as `python -m benchmarks.NAME`."""
