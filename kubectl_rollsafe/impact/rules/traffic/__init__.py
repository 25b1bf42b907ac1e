"""Whether requests still reach pods. Only what the change breaks counts.

services  a Service's pods, ports, targets and exposure
routes    the Ingresses, routes and webhooks that name a Service
policies  who may connect to a pod, and what it may reach
behind    which Services are in front of which pods
"""
