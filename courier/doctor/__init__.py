"""Checks of an installation. None disturbs a running process or shows a secret."""
