"""One module per command: flags in, exit code out. No decision about objects is made here."""
