"""How operators and Helm recognise, compare, record and hash their objects. No I/O."""
