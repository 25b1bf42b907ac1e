"""What a changed ConfigMap or Secret does to the pods that use it.

files      what each file loses, and when its pods get it
watching   the restarts that a watcher or an operator makes for it
handedits  somebody's edit that the write undoes
inputs     config that a GitOps app renders its manifests from
checksums  a checksum in a pod template that moves although no config does
"""
