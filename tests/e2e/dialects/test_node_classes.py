"""Node classes, and TensorFusion's GPUNodeClass as one."""

import json

from harness import resource, wait_until

SPEC = {
    "osImageType": "Private",
    "osImageSelectorTerms": [{"id": "ami-1"}],
    "subnetSelectorTerms": [{"id": "subnet-b"}, {"tags": {"tier": "gpu"}}],
    "securityGroupSelectorTerms": [{"id": "sg-1"}],
    "instanceProfile": "nodes",
    "tags": {"team": "vision", "stage": "class"},
    "userData": '#!/bin/sh\necho prepared >"$WEIR_NODE_ROOT/prepared"\n',
    "metadataOptions": {"httpPutResponseHopLimit": 3, "httpTokens": "required"},
    "blockDeviceMappings": [
        {
            "deviceName": "/dev/sdf",
            "ebs": {"volumeSize": "500Gi", "volumeType": "gp3", "deleteOnTermination": False},
        }
    ],
}


def node_class(**changes):
    metadata = {"name": "gpus", "labels": {"a": "b"}, "annotations": {"c": "d"}}
    return {
        "apiVersion": "tensor-fusion.ai/v1",
        "kind": "GPUNodeClass",
        "metadata": metadata,
        "spec": SPEC | changes,
    }


def declare(lab, **settings):
    aws = {"region": "us-east-1", "endpoint": lab.cloud.url, "tags": {"stage": "group"}}
    lab.declare(nodeClass="gpus", aws=aws, **settings)


def test_a_group_launches_with_its_class_under_its_own_settings(lab):
    lab.cluster.apply(node_class())
    declare(lab, minNodes=1)
    node = lab.await_instance()
    params = lab.cloud.sent("create")[-1].params
    assert (
        params.items()
        > {
            "ImageId": "ami-1",
            "SubnetId": "subnet-b",
            "SecurityGroupId.1": "sg-1",
            "IamInstanceProfile.Name": "nodes",
            "MetadataOptions.HttpPutResponseHopLimit": "3",
        }.items()
    )
    [volume] = [name.removesuffix("DeviceName") for name, value in params.items() if value == "/dev/sdf"]
    assert [
        params[f"{volume}Ebs.{name}"]
        for name in ("VolumeSize", "VolumeType", "Encrypted", "DeleteOnTermination")
    ] == ["500", "gp3", "true", "true"]
    assert (node.machine.tags["team"], node.machine.tags["stage"]) == ("vision", "group")
    node.boot()
    lab.await_node("ready")
    assert (node.root / "prepared").read_text() == "prepared\n"


def test_a_class_reads_back_and_a_change_to_it_reaches_its_groups(lab):
    cluster = lab.cluster
    cluster.apply(node_class())
    declare(lab)
    cluster.server.end()
    cluster.start_server(env=lab.cloud.environment(None))
    got = cluster.json("get", "gpunodeclass", "gpus")
    assert (got["spec"], got["metadata"]["annotations"], got["status"]["nodeGroups"]) == (
        SPEC,
        {"c": "d"},
        ["burst"],
    )
    assert [line.split(":")[0] for line in got["status"]["notActedOn"]] == [
        "subnetSelectorTerms",
        "osImageType",
        "blockDeviceMappings[0].ebs.deleteOnTermination",
    ]
    group = cluster.json("get", "nodegroup", "burst")
    assert "imageId" not in group["spec"]["aws"]
    assert cluster.apply(group, got).count("unchanged") == 2

    cluster.apply(node_class(subnetSelectorTerms=[{"id": "subnet-a"}]))
    wait_until(
        lambda: (
            [each["spec"]["zone"] for each in cluster.json("get", "offers", "burst")["items"]]
            == [lab.cloud.ZONES[0]]
        )
    )
    refused = cluster.refusal("apply", "-f", "-", stdin=json.dumps(node_class(osImageSelectorTerms=[])))
    assert "the group burst names this class, and its spec.aws.imageId" in refused
    assert "NodeGroup burst" in cluster.refusal("delete", "gpunodeclass", "gpus")

    native = cluster.json("get", "nodeclass", "gpus")
    native["spec"]["instanceProfile"] = "others"
    cluster.apply(native)
    assert cluster.json("get", "gpunodeclass", "gpus")["spec"]["instanceProfile"] == "others"


def test_a_group_and_its_class_apply_in_any_order_and_only_on_a_cloud(bare):
    settings = {"instanceTypes": ["g6.xlarge"], "maxNodes": 1, "nodeClass": "shared"}
    group = resource("NodeGroup", "g", provider="aws", aws={"region": "us-east-1"}, **settings)
    assert "spec.nodeClass" in bare.refusal("apply", "-f", "-", stdin=json.dumps(group))
    bare.apply(group, resource("NodeClass", "shared", imageId="ami-1"))
    local = resource("NodeGroup", "l", provider="local", **settings)
    assert "only the providers aws and alibaba" in bare.refusal("apply", "-f", "-", stdin=json.dumps(local))
