apiVersion: rollsafe/v1
kind: Profile
name: openstack-client
description: openstack-operator's OpenStackClient, from cb8a0b44
match:
  - owner: OpenStackClient.client.openstack.org
  - {kind: Pod, labels: {service: openstackclient}}

kinds:
  Pod:
    compare: hash
    hashes:
      - {recipe: openstack-podspec, holder: owner, path: status.hash.podSpec, apiMinor: 29}
    # CreateOrPatch. The new spec lacks nodeName and the token mount, so the server refuses it.
    write: merge
    sets: [spec]
    merges: [metadata.labels]
    recreateOnRefusal: true
    # Its CONFIG_HASH variable covers what it mounts.
    config: {effect: restart}
