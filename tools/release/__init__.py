"""Builds what a release publishes: the wheel, krew's archive and manifest, and the image."""
