"""Profiles: an operator's choices, written as data. The format is in docs/profiles.md.

model       what a profile says
restarts    what it says of an operator that decides for itself when pods restart
parsing     a YAML document into those, or a refusal that names the key
catalog     the built-in profiles, and which profile an object gets
"""
