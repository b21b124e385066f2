"""The theory's claims, checked by experiment."""
