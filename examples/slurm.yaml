# Weir keeps the queue, the limits and the accounts. Slurm places the jobs and runs them.
apiVersion: weir/v1
kind: Pool
metadata:
  name: campus
spec:
  engine:
    slurm:
      partition: all
      # commandPrefix: [ssh, login1]
      # accountPrefix: [ssh, login1, sudo, -n, -u, "{account}"]
    pricePerGpuHour: "1.50"
