"""The ledger: all SQL, migrations, leases and the doorbell."""
