"""Runs a release's operators as their pods would run. bubblewrap does the isolating.

crane, archives, imagefiles   where an image comes from, and its files
operators                     all the pods of a release, and when they are ready
podobjects, pod, containers   one pod: its object, its course, its processes
environment, volumes          what a container is given
bubblewrap, hostfiles         what it sees of files: an image's, or this machine's
network, probes               its network, and the questions asked of it there
services, webhooks            the way to it from the API server
"""
