"""The programs that host agents: how Courier is registered with each, and started in one."""
