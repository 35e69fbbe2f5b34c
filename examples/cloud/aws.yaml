# Owned nodes first, and AWS for jobs that would wait for more than two hours. Put in your own ids and address.
# It replaces the pool `training` if there is one, as from team.yaml: `weir diff -f` shows that first.
apiVersion: weir/v1
kind: NodeGroup
metadata:
  name: burst
spec:
  provider: aws
  instanceTypes: [p5.4xlarge, p5.48xlarge]
  purchase: [spot, onDemand]
  maxNodes: 4
  serverUrl: https://weir.example.org:7420
  aws:
    region: us-east-1
    imageId: ami-0123456789abcdef0
    subnetIds: [subnet-0123456789abcdef0]
---
apiVersion: weir/v1
kind: Pool
metadata:
  name: training
spec:
  nodeGroups: [default, burst]
  burstAfter: 2h
---
apiVersion: weir/v1
kind: Workspace
metadata:
  name: research
spec:
  defaultPool: training
  budget: {amount: "5000", period: month}
