"""Profiles: an operator's choices, written as data. The format is in docs/profiles.md.

model       what a profile says
parsing     a YAML document into that, or a refusal that names the key
catalog     the built-in profiles, and which profile an object gets
"""
