"""What events mean for pods."""
