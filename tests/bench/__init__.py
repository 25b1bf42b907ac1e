"""Time and memory beside kubectl, on one real control plane: `make bench`.

fleet      the Deployments and pods to measure on, and the manifests of their next release
cases      the commands, and what each must answer
growth     work on files, at two sizes
timing     runs commands in turn, and takes medians
stopwatch  times one process
rehearsal  what a rehearsal adds to the operator's own time
"""
