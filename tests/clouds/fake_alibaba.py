"""ECS, VPC, STS and the metadata service."""

import base64
import hashlib
import hmac
import json
import re
from datetime import datetime
from typing import ClassVar
from urllib.parse import quote

from fake_cloud import NO_METADATA, REASONS, ApiError, FakeCloud, Fault, now, records, stamp

STATUSES = {"running": "Running", "stopped": "Stopped", "terminating": "Stopping"}
VERSIONS = {
    "GetCallerIdentity": "2015-04-01",
    "AssumeRole": "2015-04-01",
    "DescribeVSwitchAttributes": "2016-04-28",
}
MOST_FOUND_BY_TAG = 1000


class FakeAlibaba(FakeCloud):
    PROVIDER = "alibaba"
    ACCOUNT = "5111111111111111"
    ZONES = ("ap-southeast-1a", "ap-southeast-1b")
    TYPES = ("ecs.gn7i-c8g1.2xlarge", "ecs.gn7i-c16g1.4xlarge", "ecs.gn7i-c32g1.8xlarge")
    SECRET = "secret-of-the-first-key"
    OPERATIONS: ClassVar = {
        "create": "RunInstances",
        "get": "DescribeInstances",
        "list": "DescribeInstances",
        "terminate": "DeleteInstance",
        "prices": "DescribePrice",
    }
    ERRORS: ClassVar = {
        "stock": (403, "OperationDenied.NoStock"),
        "quota": (403, "QuotaExceed.ElasticQuota"),
        Fault.BREAK: (500, "InternalError"),
        Fault.THROTTLE: (400, "Throttling.User"),
        Fault.DENY: (403, "Forbidden.RAM"),
    }
    PRICES: ClassVar = {"onDemand": "2.125", "spot": "0.425"}

    def __init__(self):
        super().__init__()
        self.keys = {"LTAIFIRST": {"secret": self.SECRET, "account": self.ACCOUNT}}
        self.vswitches = {"vsw-a": self.ZONES[0], "vsw-b": self.ZONES[1]}
        self.not_sold = set()
        self.currency = "USD"
        # The versions of the template lt-1.
        self.template_versions = []
        self.release_times = {}
        self._nonces = set()
        self._by_token = {}

    def settings(self):
        network = {"vSwitchIds": [*self.vswitches], "securityGroupIds": ["sg-1"]}
        return {"region": "ap-southeast-1", "endpoint": self.url, "imageId": "m-1", **network}

    def environment(self, _folder):
        return NO_METADATA | {
            "ALIBABA_CLOUD_ACCESS_KEY_ID": "LTAIFIRST",
            "ALIBABA_CLOUD_ACCESS_KEY_SECRET": self.SECRET,
        }

    def temporary_key(self, kind):
        key_id = f"STS.{kind}{len(self.keys)}"
        key = self.keys[key_id] = {
            "secret": f"secret/{key_id}",
            "token": f"token+{key_id}",
            "account": self.ACCOUNT,
        }
        expiry = stamp(now(seconds=self.credentials_last))
        return {
            "AccessKeyId": key_id,
            "AccessKeySecret": key["secret"],
            "SecurityToken": key["token"],
            "Expiration": expiry,
        }

    def route(self, request):
        if request.method != "POST":
            return "metadata", self.metadata
        return request.headers["x-acs-action"] or request.params["Action"], self.call

    def error_body(self, _request, error):
        return {"RequestId": "1", "Code": error.code, "Message": error.message}

    def caller(self, request):
        pattern = r"ACS3-HMAC-SHA256 Credential=([\w.]+),SignedHeaders=(\S+),Signature=(\w+)"
        key_id, names, signature = re.fullmatch(pattern, request.headers["authorization"]).groups()
        assert {name.lower() for name in request.headers if name.startswith("x-acs-")} < set(names.split(";"))
        key = self.keys.get(key_id)
        if key is None or key.get("token") != request.headers["x-acs-security-token"]:
            raise ApiError(404, "InvalidAccessKeyId.NotFound")
        query = "&".join(
            f"{quote(name, safe='')}={quote(value, safe='')}"
            for name, value in sorted(request.params.items())
        )
        headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
        canonical = f"POST\n/\n{query}\n{headers}\n{names}\n{hashlib.sha256(request.body).hexdigest()}"
        text = f"ACS3-HMAC-SHA256\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        if hmac.digest(key["secret"].encode(), text.encode(), "sha256").hex() != signature:
            raise ApiError(400, "SignatureDoesNotMatch", f"the canonical request is [{canonical}]")
        if request.headers["x-acs-signature-nonce"] in self._nonces:
            raise ApiError(400, "SignatureNonceUsed")
        self._nonces.add(request.headers["x-acs-signature-nonce"])
        return key | {"id": key_id}

    def metadata(self, request):
        if request.path == "/latest/api/token" and request.method == "PUT":
            return "session"
        if request.path == "/uri":
            return self.temporary_key("URI")
        if request.headers["x-aliyun-ecs-metadata-token"] != "session":
            raise ApiError(403, "Forbidden")
        if request.path == "/latest/meta-data/ram/security-credentials/server-role":
            return {"Code": "Success", **self.temporary_key("INSTANCE")}
        return "server-role"

    def call(self, request):
        action, params = request.operation, request.params
        if action == "AssumeRoleWithOIDC":
            if params["OIDCToken"] != "proof-of-pod":
                raise ApiError(
                    400, "AuthenticationFail.OIDCToken.Invalid", f"{params['OIDCToken']} is no good"
                )
            return {"RequestId": "1", "Credentials": self.temporary_key("OIDC")}
        key = self.caller(request)
        assert request.headers["x-acs-version"] == VERSIONS.get(action, "2014-05-26")
        if action == "GetCallerIdentity":
            return {"RequestId": "1", "AccountId": key["account"], "Arn": f"acs:{key['id']}"}
        if params.get("ImageId") == "missing":
            raise ApiError(404, "InvalidImageId.NotFound", f"there is no image missing in {request.target}")
        if params.get("DryRun") == "true":
            raise ApiError(400, "DryRunOperation")
        return {"RequestId": "1", **getattr(self, re.sub(r"\B([A-Z])", r"_\1", action).lower())(params)}

    def assume_role(self, _params):
        return {"Credentials": self.temporary_key("ROLE")}

    def describe_v_switch_attributes(self, params):
        return {"ZoneId": self.vswitches.get(params["VSwitchId"], "")}

    def describe_available_resource(self, params):
        name = params["InstanceType"]
        status = "SoldOut" if name in self.out_of_stock else "Available"
        types = {"SupportedResources": {"SupportedResource": [{"Value": name, "Status": status}]}}
        zones = [zone for zone in self.ZONES if name in self.TYPES and (name, zone) not in self.not_sold]
        found = [{"ZoneId": zone, "AvailableResources": {"AvailableResource": [types]}} for zone in zones]
        return {"AvailableZones": {"AvailableZone": found}}

    def describe_price(self, params):
        price = (self.TYPES.index(params["InstanceType"]) + 1) * (
            2.125 if params["SpotStrategy"] == "NoSpot" else 0.425
        )
        parts = [
            {"Resource": "systemDisk", "TradePrice": 0.5},
            {"Resource": "instanceType", "TradePrice": price},
        ]
        total = {"Currency": self.currency, "TradePrice": price + 0.5, "DetailInfos": {"DetailInfo": parts}}
        return {"PriceInfo": {"Price": total}}

    def describe_launch_templates(self, _params):
        numbers = {"DefaultVersionNumber": 1, "LatestVersionNumber": len(self.template_versions)}
        return {"LaunchTemplateSets": {"LaunchTemplateSet": [numbers]}}

    def describe_launch_template_versions(self, params):
        number = int(params["LaunchTemplateVersion.1"])
        data = self.template_versions[number - 1]
        version = {"LaunchTemplateId": "lt-1", "VersionNumber": number, "LaunchTemplateData": data}
        return {"LaunchTemplateVersionSets": {"LaunchTemplateVersionSet": [version]}}

    def set_release_time(self, machine_id, text):
        if datetime.fromisoformat(text) < now(minutes=30):
            raise ApiError(400, "InvalidAutoReleaseTime.Malformed")
        self.release_times[machine_id] = text

    def run_instances(self, params):
        token = params["ClientToken"]
        if token not in self._by_token:
            tags = {tag["Key"]: tag.get("Value", "") for tag in records(params, "Tag")}
            details = {
                "is_spot": params["SpotStrategy"] != "NoSpot",
                "user_data": base64.b64decode(params["UserData"]).decode(),
            }
            machine = self.buy(tags, params["InstanceType"], self.vswitches[params["VSwitchId"]], **details)
            if "AutoReleaseTime" in params:
                self.set_release_time(machine.id, params["AutoReleaseTime"])
            self._by_token[token] = params, machine
        first_params, machine = self._by_token[token]
        if first_params != params:
            raise ApiError(400, "IdempotentParameterMismatch")
        return {"InstanceIdSets": {"InstanceIdSet": [machine.id]}}

    def item(self, machine):
        is_recycled = machine.cause == "reclaimed"
        return {
            "InstanceId": machine.id,
            "Status": STATUSES.get(machine.state, machine.state),
            "CreationTime": machine.created_at.strftime("%Y-%m-%dT%H:%MZ"),
            "ZoneId": machine.zone,
            "VpcAttributes": {"PrivateIpAddress": {"IpAddress": ["10.0.0.7"]}},
            "OperationLocks": {"LockReason": [{"LockReason": "Recycling"}] if is_recycled else []},
            "Tags": {"Tag": [{"TagKey": key, "TagValue": value} for key, value in machine.tags.items()]},
        }

    def describe_instances(self, params):
        shown = [each for each in self.alive() if not each.is_hidden]
        if "InstanceIds" in params:
            shown = [each for each in shown if each.id in json.loads(params["InstanceIds"])]
        for tag in records(params, "Tag"):
            shown = [each for each in shown if each.tags.get(tag["Key"]) == tag["Value"]][:MOST_FOUND_BY_TAG]
        shown, token = self.page(shown, params.get("NextToken"))
        return {"Instances": {"Instance": [self.item(each) for each in shown]}, "NextToken": token}

    def describe_instance_history_events(self, params):
        machine = self.machines[params["InstanceId"]]
        events = (
            [{"Reason": REASONS["stockout"], "EventPublishTime": stamp(now())}]
            if machine.cause == "stockout"
            else []
        )
        return {"InstanceSystemEventSet": {"InstanceSystemEventType": events}}

    def delete_instance(self, params):
        machine = self.machines[params["InstanceId"]]
        if machine.state != "stopped" and (params.get("Force") != "true" or machine.state != "running"):
            raise ApiError(403, "IncorrectInstanceStatus")
        self.release(machine)
        return {}

    def modify_instance_auto_release_time(self, params):
        self.set_release_time(params["InstanceId"], params["AutoReleaseTime"])
        return {}
