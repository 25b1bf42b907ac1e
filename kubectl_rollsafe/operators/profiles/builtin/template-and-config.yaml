apiVersion: rollsafe/v1
kind: Profile
name: template-and-config
description: Any operator that restarts pods only for their template or their config
# It has no `match`, so it is never picked by itself.
cannotSee:
  - a restart that the operator decides on from its database's answer

restartsBy: template
