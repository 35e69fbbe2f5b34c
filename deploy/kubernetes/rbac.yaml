# The least that a pool on Kubernetes needs, for jobs in the namespace `weir`. See docs/kubernetes.md.
#
#   kubectl apply -f deploy/kubernetes/rbac.yaml
#
# Whoever may create pods in a namespace can read its Secrets through them, so keep nothing else there.
apiVersion: v1
kind: Namespace
metadata: {name: weir}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: weir, namespace: weir}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: weir, namespace: weir}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
  # For gangs.
  - {apiGroups: [""], resources: [services], verbs: [create, delete]}
  # For the reasons why a job waits.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  # For services.
  - {apiGroups: [apps], resources: [deployments], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, list, patch, delete]}
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: weir, namespace: weir}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: weir}
subjects: [{kind: ServiceAccount, name: weir, namespace: weir}]
---
# Shows the nodes and their use. Without it, jobs still run, but cannot ask for a model of GPU.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: weir-survey}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: weir-survey}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-survey}
subjects: [{kind: ServiceAccount, name: weir, namespace: weir}]
---
# Cordons a node before it is given back. Leave these two out unless the pool lists groups of the provider eks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: weir-cordon}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: weir-cordon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weir-cordon}
subjects: [{kind: ServiceAccount, name: weir, namespace: weir}]
