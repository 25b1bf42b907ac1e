"""What each command does, composed from I/O (`cluster`) and rules (`operators`, `kube`)."""
