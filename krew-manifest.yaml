# A template: `make dist` writes dist/rollsafe.yaml from it, with the real version, URLs and
# checksums. The .invalid domain is reserved and never resolves.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rollsafe
spec:
  version: v0.0.0
  homepage: https://rollsafe.invalid
  shortDescription: Predict the pod restarts of an operator upgrade
  description: |
    Before an operator or a chart is upgraded, says which pods will restart,
    why, and how to avoid it. It compares desired objects with live ones as
    the operator and the API server would, and can run the new operator on a
    throwaway copy of the cluster. Only `backfill --apply` writes to yours.
  caveats: |
    For shell completion, run once:
      ln -s kubectl-rollsafe "${KREW_ROOT:-$HOME/.krew}/bin/kubectl_complete-rollsafe"
    `rehearse` needs etcd and kube-apiserver; its --download flag fetches them.
    On macOS it also needs Docker or Podman.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: https://rollsafe.invalid/kubectl-rollsafe_v0.0.0_linux_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-rollsafe
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: https://rollsafe.invalid/kubectl-rollsafe_v0.0.0_linux_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-rollsafe
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: https://rollsafe.invalid/kubectl-rollsafe_v0.0.0_darwin_amd64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-rollsafe
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: https://rollsafe.invalid/kubectl-rollsafe_v0.0.0_darwin_arm64.tar.gz
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      bin: kubectl-rollsafe
