apiVersion: rollsafe/v1
kind: Profile
name: openstack-client-legacy
description: openstack-operator's OpenStackClient, before the stored hash of cb8a0b44
extends: openstack-client

kinds:
  Pod:
    compare: always
    hashes: []
    sets:
      - spec.containers[0].env
      - spec.containers[0].image
      - spec.nodeSelector
