"""What an operator can reach, and what it tried to. Nothing leads off the sandbox.

isolation     the namespaces
podnetwork    one pod's network
relay         its way to the API server
execs         the input that it sends to an exec
resolver      its DNS
connections   what it dialled in vain
"""
