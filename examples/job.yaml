# Each `weir apply -f examples/job.yaml` submits this once more: a sweep of four runs, two at a time.
# As JSON it is also a body for POST /weir/v1/jobs.
apiVersion: weir/v1
kind: Job
metadata:
  labels: {experiment: warmup}
spec:
  displayName: seed-sweep
  command:
    - sh
    - -c
    - echo "seed $WEIR_ARRAY_INDEX, learning rate $LEARNING_RATE, GPUs $CUDA_VISIBLE_DEVICES"
  directory: /tmp  # The default is the account's home.
  env: {LEARNING_RATE: 3e-4}
  array: 0-3%2
  gpus: {count: 2}
  timeLimit: 30m
  retries: 1
