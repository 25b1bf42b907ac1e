"""What happened in a step, by the audit log alone.

auditlog    what the API server logs
writes      each logged write as whole objects
mirror      the objects as the log shows them
recorder    one step's requests, reads and calls
activity    whether an operator leads, and whether it is getting on
waiting     when a step is over
"""
