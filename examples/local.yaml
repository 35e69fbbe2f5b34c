# A pool that rents nodes when jobs wait, with no cloud account: the local provider starts agents with
# simulated GPUs on the server's machine. The prices are made up, and nobody is billed.
#
#   weir apply -f examples/local.yaml
#   weir run --pool burst --gpus 4 -- sh -c 'echo $CUDA_VISIBLE_DEVICES'
apiVersion: weir/v1
kind: NodeGroup
metadata:
  name: on-demand
  description: Rented while there is work, and given back when idle.
spec:
  provider: local
  minNodes: 0
  maxNodes: 3
  scaleDownAfter: 2s  # Short enough to watch. The default is 2m.
  instanceTypes:
    - name: h100-x1
      gpus: {model: h100, count: 1}
      cpus: 24
      memory: 240Gi
      pricePerHour: "3.20"
    - name: h100-x8
      gpus: {model: h100, count: 8}
      cpus: 192
      memory: 1920Gi
      pricePerHour: "24.00"
---
apiVersion: weir/v1
kind: Pool
metadata:
  name: burst
spec:
  nodeGroups: [on-demand]
