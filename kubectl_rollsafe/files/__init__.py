"""Manifests, and the formats that we store."""
