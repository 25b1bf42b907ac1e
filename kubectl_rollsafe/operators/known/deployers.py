"""The tools that deploy what people wrote, as against operators, which render their own."""

# How their field managers' names begin.
MANAGERS = ("kubectl", "helm", "argocd", "kustomize-controller", "kapp", "Terraform", "HashiCorp")
