"""The rules about workloads."""
