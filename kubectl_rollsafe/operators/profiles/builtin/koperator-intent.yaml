apiVersion: rollsafe/v1
kind: Profile
name: koperator-intent
description: adobe/koperator, d14b9e30, which compares its record with its render
extends: koperator

kinds:
  Pod:
    compare: intent
    mergeTolerations: false
