"""What builds a release, and what checks or generates with Go. Nothing here imports `tests`."""
