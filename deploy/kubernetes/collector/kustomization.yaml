apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  # The configs, as the ConfigMap collector-config.
  - ../../../collector
  - deployment.yaml
  - service.yaml
