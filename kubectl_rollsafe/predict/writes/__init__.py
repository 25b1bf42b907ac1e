"""One object's own write: what its writer would send, and what the API server would keep.

reconcile    an existing object under each plausible writer
attempt      one writer's comparison and request
recreation   a writer that deletes the object and creates it again
replacement  the object that then takes its place
new          an object that does not exist yet
store        the answer to a request, from `dryrun` or from our model of the server
noop         when a dry-run could only confirm that nothing changes
newpods      the dry-run of the pod that replaces a workload's old ones
"""
