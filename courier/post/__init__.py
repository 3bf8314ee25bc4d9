"""The rules of delivery, whatever the transport."""
