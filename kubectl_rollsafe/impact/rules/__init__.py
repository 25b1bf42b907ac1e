"""The judge's rules. Each kind of harm has a file, and a line in `catalog`.

rule        what a rule is asked, and what it may answer
course      one object's own timeline: which of its pods are replaced
workloads   how many pods stay up, what stalls them, and what they are deleted with
config      what a changed ConfigMap or Secret does to the pods that use it
traffic     Services, the routes to them, and NetworkPolicies
admission   new pods that are refused, and writes that a webhook may change
data        claims that are no longer mounted
rights      accounts that may do less
schemas     stored resources under a new CRD
labels      a namespace that a selector picks no longer, or picks now
predictions what `verify` finds, beside what was predicted
"""
