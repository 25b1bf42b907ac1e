# How to keep the example operator off one Database.
apiVersion: rollsafe/v1
kind: Profile
name: db-operator
match:
  - owner: Database.example.com
holds:
  Database.example.com: {spec: {paused: true}}
