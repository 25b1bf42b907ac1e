"""Checks previews against a real control plane, over seeded random workloads and edits.

`fields`, `workloads` and `edits` generate manifests and need no cluster. `cases` composes them into
stories, `cluster` acts those out and watches the pods, and `judge` holds each preview to that.
"""
