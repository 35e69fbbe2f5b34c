"""EKS's managed node groups and their Auto Scaling groups, with what moto lacks: instances.

As the real one, it picks the instance that goes when a size is lowered, whether or not that is busy.
"""

import re
from dataclasses import dataclass, field

from fake_aws import FakeAws, filters_in, xml
from fake_cloud import ApiError, numbered

PATHS = {
    ("GET", r"/clusters/\w+"): "DescribeCluster",
    ("POST", r"/clusters/\w+/node-groups"): "CreateNodegroup",
    ("GET", r"/clusters/\w+/node-groups/[\w-]+"): "DescribeNodegroup",
    ("DELETE", r"/clusters/\w+/node-groups/[\w-]+"): "DeleteNodegroup",
    ("POST", r"/clusters/\w+/node-groups/[\w-]+/update-config"): "UpdateNodegroupConfig",
}


def snake(name):
    return re.sub(r"\B([A-Z])", r"_\1", name).lower()


@dataclass
class Group:
    request: dict
    desired: int
    members: list = field(default_factory=list)
    protected: set = field(default_factory=set)
    suspended: list = field(default_factory=list)


class FakeEks(FakeAws):
    def __init__(self):
        super().__init__()
        self.groups = {}
        # The instances that went because a size was lowered.
        self.scaled_in = []

    def settings(self):
        return {
            "region": "us-east-1",
            "endpoint": self.url,
            "cluster": "lab",
            "nodeRole": "arn:aws:iam::1:role/nodes",
        }

    def the_group(self):
        [group] = self.groups.values()
        return group

    def route(self, request):
        for (method, path), operation in PATHS.items():
            if request.method == method and re.fullmatch(path, request.path):
                return operation, self.rest
        if request.params.get("Version") == "2011-01-01":
            return request.params["Action"], self.auto_scaling
        return super().route(request)

    def error_body(self, request, error):
        if request.operation in PATHS.values():
            return {"__type": error.code, "message": error.message}
        return super().error_body(request, error)

    def settle(self, group):
        group.members = [each for each in group.members if each.state != "gone"]
        kind = group.request["instanceTypes"][0]
        while len(group.members) < group.desired and kind not in self.out_of_stock:
            group.members.append(self.add({}, kind))
        for victim in [each for each in group.members if each.id not in group.protected]:
            if len(group.members) > group.desired:
                group.members.remove(victim)
                self.scaled_in.append(victim.id)
                victim.end("terminated")

    def rest(self, request):
        self.caller(request)
        _, _, cluster, *rest = request.path.split("/")
        if cluster != "lab" or (rest[1:] and rest[1] not in self.groups):
            raise ApiError(404, "ResourceNotFoundException", f"no {request.path}")
        if request.operation == "DescribeCluster":
            return {"cluster": {"status": "ACTIVE", "resourcesVpcConfig": {"subnetIds": [*self.subnets]}}}
        if request.operation == "CreateNodegroup":
            body = request.json()
            rest.append(body["nodegroupName"])
            if rest[1] in self.groups:
                raise ApiError(409, "ResourceInUseException")
            self.groups[rest[1]] = Group(body, body["scalingConfig"]["desiredSize"])
        name = rest[1]
        group = self.groups[name]
        if request.operation == "UpdateNodegroupConfig":
            group.desired = request.json()["scalingConfig"]["desiredSize"]
        if request.operation == "DeleteNodegroup":
            del self.groups[name]
            group.desired = 0
        self.settle(group)
        if request.operation == "UpdateNodegroupConfig":
            return {"update": {"status": "InProgress"}}
        # Its own scalingConfig lags for ever.
        return {
            "nodegroup": group.request
            | {"status": "ACTIVE", "resources": {"autoScalingGroups": [{"name": name}]}}
        }

    def auto_scaling(self, request):
        self.caller(request)
        action = request.operation
        result = xml(
            {f"{action}Response": {f"{action}Result": getattr(self, snake(action))(request.params) or ""}}
        )
        return result.replace("item>", "member>")

    def describe_auto_scaling_groups(self, params):
        groups = [self.groups[name] for name in numbered(params, "AutoScalingGroupNames.member")]
        for group in groups:
            self.settle(group)
        return {
            "AutoScalingGroups": [
                {
                    "DesiredCapacity": group.desired,
                    "AvailabilityZones": [self.subnets[each] for each in group.request["subnets"]],
                    "SuspendedProcesses": [{"ProcessName": each} for each in group.suspended],
                    "Instances": [
                        {"InstanceId": each.id, "LifecycleState": "InService", "AvailabilityZone": each.zone}
                        for each in group.members
                    ],
                }
                for group in groups
            ]
        }

    def describe_scaling_activities(self, _params):
        return {"Activities": [{"StatusCode": "Failed", "StatusMessage": "no capacity for this type"}]}

    def suspend_processes(self, params):
        self.groups[params["AutoScalingGroupName"]].suspended += numbered(params, "ScalingProcesses.member")

    def set_instance_protection(self, params):
        self.groups[params["AutoScalingGroupName"]].protected.update(numbered(params, "InstanceIds.member"))

    def terminate_instance_in_auto_scaling_group(self, params):
        group = self.the_group()
        self.machines[params["InstanceId"]].end("terminated")
        group.desired -= params["ShouldDecrementDesiredCapacity"] == "true"
        self.settle(group)

    def describe_instances(self, params):
        machines = [self.machines[each] for each in filters_in(params)["instance-id"]]
        return {"reservationSet": [{"instancesSet": [self.item(each)]} for each in machines]}
