"""A release as it ships, from `-f` or `--bundle`, made ready for a sandbox.

reading      its manifests, or an OLM bundle's objects
operators    which of its workloads run, and from which images
plan         the whole of it: what is installed, and what is asked about
findings     what the rehearsal adds about the release itself
"""
