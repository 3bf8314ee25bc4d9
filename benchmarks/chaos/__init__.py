"""Real processes under random faults, and a checker that sees only the outside."""
