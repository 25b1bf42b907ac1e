"""The hashes by which operators and tools notice change: one module for each family.

`recipes` names them and hashes a manifest. Finding a stored hash on live objects and judging it
is done by `checks`. Whether a pod restarts is for the rollout rules, not for this package.
"""
