"""Kubernetes' own rules, as pure functions over plain dicts that they never modify."""
