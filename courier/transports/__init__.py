"""One outside world each. Transports know neither the store nor each other."""
