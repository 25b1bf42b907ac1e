"""The hashes by which operators and tools notice change.

`recipes` names them and hashes a manifest. `checks` finds the stored ones on a live object and
judges them. A vendor's own recipe or check is in `operators.known`, and whether a pod restarts is
for the rollout rules.
"""
