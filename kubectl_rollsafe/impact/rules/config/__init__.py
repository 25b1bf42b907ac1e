"""What changed config does to the pods that use it."""
