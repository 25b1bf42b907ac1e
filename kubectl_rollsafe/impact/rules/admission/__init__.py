"""The rules about admission."""
