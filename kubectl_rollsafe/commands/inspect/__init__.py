"""What here is at risk from any upgrade, with no manifest at all.

run          which objects to look at, and an item for each
census       how many pods each workload has
downtime     who has no ready pod at their next roll
records      what a writer's own record says about the object it is on
restarts     what shows of an operator that replaces pods itself
templates    hazards that sit in a pod template
history      what a workload's revisions give away
resave       what webhooks would add to a stored custom resource
"""
