"""Builds what a release publishes: the wheel, an archive for krew, and krew's manifest."""
