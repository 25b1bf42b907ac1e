"""Do the stored hashes match their recomputation, and will they move?

run          the whole answer, with or without desired objects
candidates   which live objects to look at
offline      the hash of a manifest, with no live object
"""
