"""`--save-plan`: an upgrade that takes its restarts a few resources at a time.

holds  the resources that would roll, and how the operator is kept off each
proof  tries those holds in a sandbox, with the installed release and then with the new one
plan   the order in which they are released
"""
