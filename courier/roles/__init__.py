"""Wiring and lifetime of each kind of process."""
