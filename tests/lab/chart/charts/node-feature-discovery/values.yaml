image: { repository: registry.k8s.io/nfd/node-feature-discovery }
imagePullSecrets: []
master:
  tolerations:
    - { key: node-role.kubernetes.io/master, operator: Equal, value: "", effect: NoSchedule }
    - { key: node-role.kubernetes.io/control-plane, operator: Equal, value: "", effect: NoSchedule }
worker: { tolerations: [] }
