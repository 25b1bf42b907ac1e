"""Runs a release's operators as their pods would run. bubblewrap does the isolating.

operators, operator           all the operators of a release; one, across its starts
podobjects, pod, containers   one pod: its object, its course, its processes
environment, volumes          what a container is given
bubblewrap, hostfiles         what it sees of files: an image's, or this machine's
probes                        whether it is ready
services, webhooks            the way to it from the API server
"""
