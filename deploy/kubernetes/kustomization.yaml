# The Collector and the watcher: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jobtrace
resources:
  - namespace.yaml
  - collector
  - watcher
images:
  # Build this from the Dockerfile here, and name your own registry in newName.
  - name: jobtrace
    newName: registry.example.com/jobtrace
    newTag: latest
