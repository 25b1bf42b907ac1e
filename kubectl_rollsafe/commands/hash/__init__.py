"""Do the stored hashes match their recomputation, and will they move?

entries      one live object's hashes, and the findings that follow from them
survey       which live objects to look at
pipeline     the whole answer, with or without desired objects
offline      the hash of a manifest, with no live object
"""
