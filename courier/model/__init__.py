"""The values, errors and protocols that every floor shares."""
