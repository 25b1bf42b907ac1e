"""Storing the record that a writer expects and an object lacks, without hiding or causing a change.

steps       one object's plan, and the words for what became of it
missing     without a render: which records are missing
planning    with one: what to store, or why not
hidden      what a record would pass off as already running
writing     the dry-run, the write and the read back
run         a backfill from start to end
reverting   an undo file, played backwards
"""
