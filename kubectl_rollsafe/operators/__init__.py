"""How operators and Helm recognise, compare, record and hash their objects.

Nothing here reads a cluster or a user's file, or gives a verdict. Only `known` and the built-in
profiles name an operator.
"""
