"""EC2, STS, the Price List and the metadata services, with what moto lacks: tokens, stock and signatures."""

import base64
import hashlib
import hmac
import json
import re
from typing import ClassVar
from xml.sax.saxutils import escape

from fake_cloud import NO_METADATA, REASONS, ApiError, FakeCloud, Fault, now, numbered, records, stamp, under

STATE_NAMES = {"terminating": "shutting-down", "gone": "terminated"}
STATE_CODES = {
    "terminated": "Client.UserInitiatedShutdown",
    "reclaimed": "Server.SpotInstanceTermination",
    "stockout": "Server.InsufficientInstanceCapacity",
}


def xml(value):
    if isinstance(value, dict):
        return "".join(f"<{key}>{xml(each)}</{key}>" for key, each in value.items() if each is not None)
    if isinstance(value, list):
        return "".join(f"<item>{xml(each)}</item>" for each in value)
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def tags_in(params, resource):
    specifications = {each["ResourceType"]: each for each in records(params, "TagSpecification")}
    return {tag["Key"]: tag["Value"] for tag in records(specifications.get(resource, {}), "Tag")}


def filters_in(params):
    return {each["Name"]: numbered(each, "Value") for each in records(params, "Filter")}


def has_tags(tags, params):
    return all(tags.get(key) in values for key, values in under(filters_in(params), "tag:").items())


class FakeAws(FakeCloud):
    PROVIDER = "aws"
    ACCOUNT = "111111111111"
    ZONES = ("us-east-1a", "us-east-1b")
    TYPES = ("g6.xlarge", "g6.2xlarge", "g6.4xlarge")
    SECRET = "secret-of-the-first-key"
    OPERATIONS: ClassVar = {
        "create": "RunInstances",
        "get": "DescribeInstances",
        "list": "DescribeInstances",
        "terminate": "TerminateInstances",
        "prices": "GetProducts",
    }
    ERRORS: ClassVar = {
        "stock": (500, "InsufficientInstanceCapacity"),
        "quota": (400, "VcpuLimitExceeded"),
        Fault.BREAK: (500, "InternalError"),
        Fault.THROTTLE: (503, "RequestLimitExceeded"),
        Fault.DENY: (403, "UnauthorizedOperation"),
    }
    # Of the first type, in the first zone.
    PRICES: ClassVar = {"onDemand": "0.8048", "spot": "0.3101"}

    def __init__(self):
        super().__init__()
        self.keys = {"AKIDFIRST": {"secret": self.SECRET, "account": self.ACCOUNT}}
        self.subnets = {"subnet-a": self.ZONES[0], "subnet-b": self.ZONES[1]}
        self.not_sold = set()
        self.reservations = []
        # The versions of the template lt-1, as a reply has them.
        self.template_versions = []
        self.own_templates = {}
        self._by_token = {}

    def settings(self):
        return {"region": "us-east-1", "endpoint": self.url, "imageId": "ami-1", "subnetIds": [*self.subnets]}

    def environment(self, _folder):
        return NO_METADATA | {"AWS_ACCESS_KEY_ID": "AKIDFIRST", "AWS_SECRET_ACCESS_KEY": self.SECRET}

    def temporary_key(self, kind):
        key_id = f"ASIA{kind}{len(self.keys)}"
        key = self.keys[key_id] = {
            "secret": f"secret/{key_id}",
            "token": f"token+{key_id}",
            "account": self.ACCOUNT,
        }
        expiry = stamp(now(seconds=self.credentials_last))
        return {
            "AccessKeyId": key_id,
            "SecretAccessKey": key["secret"],
            "SessionToken": key["token"],
            "Expiration": expiry,
        }

    def route(self, request):
        if request.method != "POST":
            return "metadata", self.metadata
        if "x-amz-target" in request.headers:
            return "GetProducts", self.get_products
        return request.params["Action"], self.query

    def error_body(self, request, error):
        if request.operation == "GetProducts":
            return {"__type": error.code, "message": error.message}
        content = {"Error": {"Code": error.code, "Message": error.message}}
        is_sts = request.params.get("Version") == "2011-06-15"
        return xml({"ErrorResponse": content} if is_sts else {"Response": {"Errors": content}})

    def caller(self, request):
        pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        key_id, scope, names, signature = re.fullmatch(pattern, request.headers["authorization"]).groups()
        key = self.keys.get(key_id)
        if key is None or key.get("token") != request.headers["x-amz-security-token"]:
            raise ApiError(401, "AuthFailure")
        headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
        body = hashlib.sha256(request.body).hexdigest()
        canonical = f"{request.method}\n{request.path}\n\n{headers}\n{names}\n{body}"
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        expected = f"AWS4{key['secret']}".encode()
        for step in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}",
        ]:
            expected = hmac.digest(expected, step.encode(), "sha256")
        if expected.hex() != signature:
            raise ApiError(403, "SignatureDoesNotMatch", f"the canonical request should be '{canonical}'")
        return key | {"id": key_id}

    def metadata(self, request):
        if request.path == "/latest/api/token" and request.method == "PUT":
            return "session"
        if request.path == "/container":
            if request.headers["authorization"] != "proof-of-container":
                raise ApiError(401, "Unauthorized")
        elif request.headers["x-aws-ec2-metadata-token"] != "session":
            raise ApiError(401, "Unauthorized")
        elif request.path != "/latest/meta-data/iam/security-credentials/server-role":
            return "server-role\n"
        key = self.temporary_key("CONTAINER" if request.path == "/container" else "INSTANCE")
        return {"Token": key.pop("SessionToken"), **key}

    def get_products(self, request):
        self.caller(request)
        terms = {each["Field"]: each["Value"] for each in request.json()["Filters"]}
        price = 0.8048 * (self.TYPES.index(terms["instanceType"]) + 1)

        def product(price):
            dimensions = {"SKU.1.1": {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}}
            return json.dumps({"terms": {"OnDemand": {"SKU.1": {"priceDimensions": dimensions}}}})

        return {"PriceList": [product(0), product(price)]}

    def query(self, request):
        action, params = request.operation, request.params
        if action == "AssumeRoleWithWebIdentity":
            if params["WebIdentityToken"] != "proof-of-pod":
                raise ApiError(400, "InvalidIdentityToken", f"{params['WebIdentityToken']} is no good")
            content = {f"{action}Result": {"Credentials": self.temporary_key("WEB")}}
        elif action == "AssumeRole":
            self.caller(request)
            content = {f"{action}Result": {"Credentials": self.temporary_key("ROLE")}}
        elif action == "GetCallerIdentity":
            key = self.caller(request)
            content = {f"{action}Result": {"Account": key["account"], "Arn": f"arn:{key['id']}"}}
        else:
            self.caller(request)
            if params.get("KeyName") == "missing":
                raise ApiError(
                    400, "InvalidKeyPair.NotFound", f"no key pair 'missing' for {params['UserData']}"
                )
            if params.get("DryRun") == "true":
                raise ApiError(412, "DryRunOperation")
            content = self.once_per_token(params, getattr(self, re.sub(r"\B([A-Z])", r"_\1", action).lower()))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml({f"{action}Response": content})}'

    def once_per_token(self, params, perform):
        """For an action with a token, `perform` gives a function that makes the reply."""
        token = params.get("ClientToken")
        if token is None:
            return perform(params)
        if token not in self._by_token:
            self._by_token[token] = params, perform(params)
        first_params, reply = self._by_token[token]
        if first_params != params:
            raise ApiError(400, "IdempotentParameterMismatch")
        return reply()

    def paged(self, name, items, params):
        items, token = self.page(items, params.get("NextToken"))
        return {name: items, "nextToken": token or None}

    def describe_images(self, params):
        if params["ImageId.1"] not in ("ami-1", "ami-arm"):
            raise ApiError(400, "InvalidAMIID.NotFound", f"there is no {params['ImageId.1']}")
        volumes = [
            {"deviceName": name, "ebs": {"volumeSize": 8, "deleteOnTermination": False}}
            for name in ("/dev/sda1", "/dev/sdb")
        ]
        image = {
            "architecture": "arm64" if params["ImageId.1"] == "ami-arm" else "x86_64",
            "rootDeviceName": "/dev/sda1",
            "blockDeviceMapping": [*volumes, {"deviceName": "/dev/sdc", "virtualName": "ephemeral0"}],
        }
        return {"imagesSet": [image]}

    def describe_subnets(self, params):
        ids = numbered(params, "SubnetId") or [*self.subnets]
        if unknown := set(ids) - set(self.subnets):
            raise ApiError(400, "InvalidSubnetID.NotFound", f"there is no {unknown.pop()}")
        return self.paged(
            "subnetSet", [{"subnetId": id, "availabilityZone": self.subnets[id]} for id in ids], params
        )

    def describe_instance_type_offerings(self, params):
        types = [each for each in filters_in(params)["instance-type"] if each in self.TYPES]
        sold = [(each, zone) for each in types for zone in self.ZONES if (each, zone) not in self.not_sold]
        return self.paged(
            "instanceTypeOfferingSet", [{"instanceType": t, "location": z} for t, z in sold], params
        )

    def describe_capacity_reservations(self, params):
        ids = numbered(params, "CapacityReservationId")
        wanted = [each for each in self.reservations if each["capacityReservationId"] in ids]
        if len(wanted) < len(ids):
            raise ApiError(400, "InvalidCapacityReservationId.NotFound", "The reservation does not exist")
        return self.paged("capacityReservationSet", wanted, params)

    def describe_spot_price_history(self, params):
        history = [
            {"instanceType": each, "availabilityZone": zone, "spotPrice": price, "timestamp": stamp(time)}
            for each in numbered(params, "InstanceType")
            for number, zone in enumerate(self.ZONES, 1)
            for price, time in ((f"0.310{number}00", now(hours=-1)), ("9.000000", now(hours=-9)))
        ]
        return self.paged("spotPriceHistorySet", history, params)

    def describe_launch_template_versions(self, params):
        wanted = params["LaunchTemplateVersion.1"]
        number = int({"$Default": 1, "$Latest": len(self.template_versions)}.get(wanted, wanted))
        data = self.template_versions[number - 1]
        return {
            "launchTemplateVersionSet": [
                {"launchTemplateId": "lt-1", "versionNumber": number, "launchTemplateData": data}
            ]
        }

    def create_launch_template(self, params):
        if params["LaunchTemplateName"] in self.own_templates:
            raise ApiError(400, "InvalidLaunchTemplateName.AlreadyExistsException")
        self.own_templates[params["LaunchTemplateName"]] = {"params": params, "created_at": now()}
        return {}

    def delete_launch_template(self, params):
        del self.own_templates[params["LaunchTemplateName"]]
        return {}

    def describe_launch_templates(self, params):
        found = [
            {"launchTemplateName": name, "createTime": stamp(each["created_at"])}
            for name, each in self.own_templates.items()
            if has_tags(tags_in(each["params"], "launch-template"), params)
        ]
        return self.paged("launchTemplates", found, params)

    def launch(self, data, subnet, is_spot):
        user_data = base64.b64decode(data["UserData"]).decode()
        tags = tags_in(data, "instance")
        return self.buy(
            tags, data["InstanceType"], self.subnets[subnet], is_spot=is_spot, user_data=user_data
        )

    def run_instances(self, params):
        if "NetworkInterface.1.DeviceIndex" in params and {"SubnetId", "SecurityGroupId.1"} & set(params):
            raise ApiError(400, "InvalidParameterCombination")
        subnet = params.get("SubnetId") or params["NetworkInterface.1.SubnetId"]
        machine = self.launch(params, subnet, params.get("InstanceMarketOptions.MarketType") == "spot")
        return lambda: {"instancesSet": [self.item(machine)]}

    def create_fleet(self, params):
        name = params["LaunchTemplateConfigs.1.LaunchTemplateSpecification.LaunchTemplateName"]
        if name not in self.own_templates:
            raise ApiError(400, "InvalidLaunchTemplateName.NotFoundException")
        data = under(self.own_templates[name]["params"], "LaunchTemplateData.")
        reply = {"fleetId": "fleet-1", "errorSet": [], "fleetInstanceSet": []}
        for choice in records(params, "LaunchTemplateConfigs.1.Overrides"):
            try:
                machine = self.launch(data | choice, choice["SubnetId"], is_spot=True)
            except ApiError as error:
                reply["errorSet"].append({"errorCode": error.code, "errorMessage": error.message})
                continue
            chosen = {"overrides": {"subnetId": choice["SubnetId"]}}
            reply["fleetInstanceSet"] = [{"instanceIds": [machine.id], "launchTemplateAndOverrides": chosen}]
            break
        return lambda: reply

    def item(self, machine):
        code = STATE_CODES.get(machine.cause)
        return {
            "instanceId": machine.id,
            "instanceState": {"name": STATE_NAMES.get(machine.state, machine.state)},
            "launchTime": machine.created_at.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "reason": machine.ended_at
            and machine.ended_at.strftime("User initiated (%Y-%m-%d %H:%M:%S GMT)"),
            "stateReason": code and {"code": code, "message": f"{code}: {REASONS[machine.cause]}"},
            "instanceLifecycle": "spot" if machine.is_spot else None,
            "placement": {"availabilityZone": machine.zone},
            "privateIpAddress": "10.0.0.7",
            "tagSet": [{"key": key, "value": value} for key, value in machine.tags.items()],
        }

    def named(self, params):
        machine = self.machines.get(params["InstanceId.1"])
        if machine is None or machine.is_hidden:
            raise ApiError(400, "InvalidInstanceID.NotFound")
        return machine

    def describe_instances(self, params):
        machines = [self.named(params)] if "InstanceId.1" in params else self.machines.values()
        shown = [each for each in machines if not each.is_hidden and has_tags(each.tags, params)]
        return self.paged("reservationSet", [{"instancesSet": [self.item(each)]} for each in shown], params)

    def terminate_instances(self, params):
        machine = self.named(params)
        self.release(machine)
        return {"instancesSet": [{"instanceId": machine.id, "currentState": {"name": "shutting-down"}}]}
