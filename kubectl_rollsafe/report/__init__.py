"""Results as text. Whatever is printed passes through `masking` first."""
