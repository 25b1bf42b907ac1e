"""A release from `-f`, `--bundle` or a bare command, made ready for a sandbox.

reading      its manifests, or an OLM bundle's objects
bare         the release that a bare command stands for
operators    which of its workloads run, and from which images
plan         the whole of it: what is installed, and what is asked about
findings     what the rehearsal adds about the release itself
"""
