"""Compares the patch engine with the Go libraries, on seeded random cases.

    python -m tools.patchcheck --cases 5000

It needs Go, to build `tools/patchoracle`. With `--record FILE` it also saves the questions with
Go's answers, which is how the tests check a slice of them without Go.
"""
