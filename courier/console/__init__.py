"""The web console: its page, and the API behind it."""
