"""Manifests, rewritten so that they cause no needless restart.

run         from the input to the output, and the restarts that remain
templates   the fixes to one object's pod template, each judged by a preview
sections    config sections that would be lost
"""
