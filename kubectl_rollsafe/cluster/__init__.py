"""All I/O: kubeconfig, the API server, files and the sandbox. Knows nothing of operators."""
