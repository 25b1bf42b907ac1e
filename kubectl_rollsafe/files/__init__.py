"""Manifests, and the formats that we store: snapshots, reports, undo files and approvals.

A module here turns a file into plain data or back, and refuses a bad one by cause and place.
What the data means for pods, and anything that needs a cluster, does not belong here.
"""
