apiVersion: v2
name: gpu-operator
description: A stand-in for NVIDIA's chart, with the same keys for images, tolerations and driver upgrades
version: v24.9.0
appVersion: v24.9.0
dependencies:
  - { name: node-feature-discovery, version: 0.16.6, condition: nfd.enabled }
