# A team on machines that you own, charged at an internal rate that `weir cost` shows apart from cash.
#
#   weir apply -f examples/team.yaml
#   weir join-token create basement > join.token    # for `weir agent --group basement` on each machine
#   weir key create --user ada                      # for her `weir login`
apiVersion: weir/v1
kind: NodeGroup
metadata:
  name: basement
spec:
  provider: static
  instanceTypes:
    - name: a100-x4
      gpus: {model: a100, count: 4}
      cpus: 64
      memory: 512Gi
      pricePerHour: "6.00"
---
apiVersion: weir/v1
kind: Pool
metadata:
  name: training
spec:
  nodeGroups: [basement]
  maxTimeLimit: 3d
  scheduler:
    gracePeriod: 2m  # Time to write a checkpoint.
---
apiVersion: weir/v1
kind: Workspace
metadata:
  name: vision
spec:
  defaultPool: training
  quotas:
    - {pool: training, guaranteedGpus: 4}  # Others may borrow these while they are idle.
---
apiVersion: weir/v1
kind: User
metadata:
  name: ada
spec:
  unixAccount: ada  # Her jobs run as this account, which must exist on the nodes.
  workspaces:
    - {name: vision, role: editor}
    - {name: default, role: viewer}
