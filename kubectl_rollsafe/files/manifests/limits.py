"""How much input is accepted. docs/commands.md states these numbers."""

FILE_BYTES = 512 << 20

# The deepest schemas of published CRDs reach about half of this. The rest of the program walks
# objects recursively, a few frames a level, within Python's 1,000 frames.
DEPTH = 100

# What the aliases of one file may add to it.
ALIAS_VALUES = 1_000_000
ALIAS_CHARACTERS = 64 << 20

TOO_DEEP = f"maps and lists are nested more than {DEPTH} deep"
