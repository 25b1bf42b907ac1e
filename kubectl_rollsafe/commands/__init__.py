"""One module or package for each command: it gathers evidence, and returns a report.

No command imports another. What two of them need belongs in a layer below.
"""
