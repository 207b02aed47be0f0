# For one namespace only, make the binding a RoleBinding there, and give the watcher --namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobtrace-watcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobtrace-watcher
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobtrace-watcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: jobtrace-watcher
subjects:
  - kind: ServiceAccount
    name: jobtrace-watcher
