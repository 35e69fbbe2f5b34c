"""Speaks to a cluster as other systems' clients do."""

import hashlib
import hmac
import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import NO_CLOUDS, REPOSITORY

AWS_TOOLS = REPOSITORY / "build/tools/aws/bin"
needs_aws_clients = pytest.mark.skipif(
    not (AWS_TOOLS / "aws").exists(), reason="run scripts/install_aws_clients.sh"
)
NO_KEY = {"WEIR_TOKEN": None}

CLUSTER = {
    "clusterName": "lab",
    "scheduler": {"type": "SLURM", "version": "25.11"},
    "size": "SMALL",
    "networking": {"subnetIds": ["subnet-0123456789abcdef0"], "securityGroupIds": ["sg-0123abcd"]},
}
GROUP = {
    "clusterIdentifier": "lab",
    "computeNodeGroupName": "gpus",
    "subnetIds": ["subnet-0123456789abcdef0"],
    "instanceConfigs": [{"instanceType": "g6.xlarge"}],
    "customLaunchTemplate": {"id": "lt-1", "version": "1"},
    "iamInstanceProfileArn": "arn:aws:iam::123456789012:instance-profile/aws-pcs/nodes",
    "scalingConfiguration": {"minInstanceCount": 0, "maxInstanceCount": 2},
}


class Boto3:
    """The real boto3, in a process of its own."""

    def __init__(self):
        self._process = subprocess.Popen(
            [AWS_TOOLS / "python", Path(__file__).with_name("drive_boto3.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=NO_CLOUDS | {"AWS_CONFIG_FILE": "/dev/null", "AWS_SHARED_CREDENTIALS_FILE": "/dev/null"},
        )

    def call(self, url, pair, operation, parameters):
        account = {"url": url, "keyId": pair["accessKeyId"], "secret": pair["secretAccessKey"]}
        print(
            json.dumps(account | {"operation": operation, "parameters": parameters}),
            file=self._process.stdin,
            flush=True,
        )
        reply = json.loads(self._process.stdout.readline())
        assert reply["faults"] == []
        return reply

    def close(self):
        self._process.communicate()


def signed(
    cluster, pair, operation, body, at=None, service="pcs", covers=("host", "x-amz-date", "x-amz-target")
):
    """The headers of a PCS request, by Signature Version 4."""
    stamp = (at or datetime.now(UTC)).strftime("%Y%m%dT%H%M%SZ")
    headers = {
        "host": urlsplit(cluster.url).netloc,
        "x-amz-date": stamp,
        "x-amz-target": f"AWSParallelComputingService.{operation}",
    }
    names = ";".join(covers)
    lines = "".join(f"{name}:{headers[name]}\n" for name in covers)
    canonical = f"POST\n/\n\n{lines}\n{names}\n{hashlib.sha256(body.encode()).hexdigest()}"
    scope = [stamp[:8], "eu-west-1", service, "aws4_request"]
    text = f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    key = f"AWS4{pair['secretAccessKey']}".encode()
    for step in [*scope, text]:
        key = hmac.digest(key, step.encode(), "sha256")
    credential = "/".join([pair["accessKeyId"], *scope])
    proof = f"Credential={credential}, SignedHeaders={names}, Signature={key.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {proof}"}


def call_pcs(cluster, pair, operation, request, **how):
    body = request if isinstance(request, str) else json.dumps(request)
    return cluster.http("POST", "/", body, NO_KEY, signed(cluster, pair, operation, body, **how))


def call_smarter(cluster, command, body=None, env=None):
    token = (cluster.env | (env or {}))["WEIR_TOKEN"]
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Token {token}"} if token else {})
    path, _, query = command.partition("?")
    return cluster.http("POST", f"/api/v1/cli/{path}/?{query}", body, NO_KEY, headers)


def gpu_request(**changes):
    """With every key that EGS's SDK sends."""
    return {
        "gprName": "train",
        "sliceName": "default",
        "clusterName": "default",
        "preferredClusters": None,
        "enableAutoClusterSelection": False,
        "enableAutoGpuSelection": False,
        "numberOfGPUs": 2,
        "numberOfGPUNodes": 1,
        "memoryPerGpu": 80,
        "instanceType": "",
        "gpuShape": "",
        "exitDuration": "0d1h0m",
        "priority": 101,
        "idleTimeOutDuration": "",
        "enforceIdleTimeOut": False,
        "enableEviction": None,
        "requeueOnFailure": None,
    } | changes


def gpr_template(name, **changes):
    return {
        "name": name,
        "clusterName": "default",
        "numberOfGPUs": 2,
        "numberOfGPUNodes": 1,
        "memoryPerGpu": 80,
        "gpuShape": "NVIDIA-H100",
        "instanceType": "",
        "exitDuration": "0d0h45m",
        "priority": 150,
        "enforceIdleTimeOut": False,
        "enableEviction": False,
        "requeueOnFailure": True,
    } | changes


def smarter(kind, name, **spec):
    metadata = {"name": name, "description": None, "version": None}
    return {"apiVersion": "smarter.sh/v1", "kind": kind, "metadata": metadata, "spec": spec}


def compute(name, cpu=8, memory=32, gpus=("L4", 1, 24), price="0.9776", most=4):
    node = {"instanceType": f"{name}.large", "cpu": cpu, "memoryGb": memory}
    if gpus:
        node["gpu"] = dict(zip(("type", "count", "memoryGb"), gpus, strict=True))
    return smarter("LLMHostCompute", name, node=node, nodeGroup={"maxNodes": most}, cost={"perHour": price})


def host(name, replicas=1, **spec):
    usual = {
        "model": {"repository": "org/model"},
        "engine": {"name": "vllm", "command": ["sleep", "infinity"]},
        "resources": {"gpuCount": 1},
    }
    if replicas > 1:
        usual |= {"scaling": {"replicas": replicas}, "storage": {"accessMode": "ReadWriteMany"}}
    return smarter("LLMHost", name, **usual | spec)
