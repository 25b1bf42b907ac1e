"""The rules of the judge."""
