"""The rules about traffic."""
