"""Banzai Cloud's defaults for k8s-objectmatcher, whose mechanism many operators share."""

# Most users of the library keep its key.
DEFAULT_RECORD_ANNOTATION = "banzaicloud.com/last-applied"
