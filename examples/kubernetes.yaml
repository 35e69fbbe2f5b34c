# A pool whose jobs and services run on a Kubernetes cluster. See docs/kubernetes.md.
#
#   kubectl apply -f deploy/kubernetes/rbac.yaml
#   weir apply -f examples/kubernetes.yaml
#   weir run --pool cluster --gpus 1 -- nvidia-smi
apiVersion: weir/v1
kind: Pool
metadata:
  name: cluster
spec:
  engine:
    kubernetes:
      kubeconfig: /etc/weir/kubeconfig     # leave out if the server runs in the cluster
      namespace: weir
      image: pytorch/pytorch               # for jobs that name none
      nodeSelector: {team: research}
      tolerations:
        - {key: dedicated, value: research, effect: NoSchedule}
      priorityClasses:
        - {minPriority: 200, name: urgent}
      volumes:
        - {claim: datasets, mountPath: /data, readOnly: true}
    pricePerGpuHour: "2.00"
