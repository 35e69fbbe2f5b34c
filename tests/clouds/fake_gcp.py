"""Compute Engine with its operations, the price list, IAM, the token services and the metadata service."""

import json
import re
from datetime import timedelta, timezone
from typing import ClassVar

from fake_cloud import NO_METADATA, REASONS, ApiError, FakeCloud, Fault, now, stamp

PROJECT = "/compute/v1/projects/[^/]+"
ZONE = f"{PROJECT}/zones/(?P<zone>[^/]+)"
ROUTES = [
    ("POST", f"{ZONE}/instances", "instances.insert"),
    ("GET", f"{ZONE}/instances/(?P<name>[^/]+)", "instances.get"),
    ("DELETE", f"{ZONE}/instances/(?P<name>[^/]+)", "instances.delete"),
    ("GET", f"{PROJECT}/aggregated/instances", "instances.aggregatedList"),
    ("GET", f"{ZONE}/operations", "operations.list"),
    ("POST", f"{ZONE}/operations/(?P<name>[^/]+)/wait", "operations.wait"),
    ("GET", f"{ZONE}/machineTypes", "machineTypes.list"),
    ("GET", f"{ZONE}/acceleratorTypes", "acceleratorTypes.list"),
    ("GET", f"{PROJECT}/(?:global|regions/[^/]+)/(?:images|networks|subnetworks)/(?P<name>.+)", "link.get"),
    ("GET", "/v1/services/6F81-5844-456A/skus", "skus.list"),
    ("POST", "/v1/projects/.+:testIamPermissions", "iam.test"),
    ("POST", "/v1/projects/-/serviceAccounts/.+:generateAccessToken", "iam.impersonate"),
    ("POST", "/token", "token"),
    ("GET", "/computeMetadata/v1/instance/service-accounts/default/token", "metadata"),
]
STATUSES = {"running": "RUNNING", "stopped": "TERMINATED", "terminating": "STOPPING"}
L4 = [{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 1}]
MACHINE_TYPES = {
    "g2-standard-4": {"guestCpus": 4, "memoryMb": 16384, "accelerators": L4},
    "g2-standard-8": {"guestCpus": 8, "memoryMb": 32768, "accelerators": L4},
    "g2-standard-12": {"guestCpus": 12, "memoryMb": 49152, "accelerators": L4},
    "n1-standard-8": {"guestCpus": 8, "memoryMb": 30720},
    "a2-ultragpu-1g": {
        "guestCpus": 12,
        "memoryMb": 174080,
        "accelerators": [{"guestAcceleratorType": "nvidia-a100-80gb", "guestAcceleratorCount": 1}],
        "bundledLocalSsds": {"partitionCount": 1},
    },
}


def sku(description, price, unit="h", region="us-central1"):
    units, nanos = divmod(round(price * 1e9), 10**9)
    rate = {"unitPrice": {"currencyCode": "USD", "units": str(units), "nanos": nanos}}
    pricing = {"pricingExpression": {"usageUnit": unit, "tieredRates": [rate]}}
    return {"description": description, "serviceRegions": [region], "pricingInfo": [pricing]}


def pacific(time):
    return time.astimezone(timezone(timedelta(hours=-8))).isoformat(timespec="milliseconds")


class FakeGcp(FakeCloud):
    PROVIDER = "gcp"
    ACCOUNT = "my-project"
    ZONES = ("us-central1-a", "us-central1-b")
    TYPES = ("g2-standard-4", "g2-standard-8", "g2-standard-12")
    SECRET = "proof-of-user"
    OPERATIONS: ClassVar = {
        "create": "instances.insert",
        "get": "instances.get",
        "list": "instances.aggregatedList",
        "terminate": "instances.delete",
        "prices": "skus.list",
    }
    ERRORS: ClassVar = {
        "stock": (503, "ZONE_RESOURCE_POOL_EXHAUSTED"),
        "quota": (403, "QUOTA_EXCEEDED"),
        Fault.BREAK: (503, "backendError"),
        Fault.THROTTLE: (403, "rateLimitExceeded"),
        Fault.DENY: (403, "forbidden"),
    }
    PRICES: ClassVar = {"onDemand": "0.708", "spot": "0.256"}

    def __init__(self):
        super().__init__()
        self.tokens = set()
        self.not_sold = set()
        self.lacked_permissions = set()
        self.operations = []
        self.honours_request_ids = True
        # Whether an insertion stays under way.
        self.is_slow = False
        # Laid over each page of a listing.
        self.listing_extras = {}
        self.skus = [
            sku("G2 Instance Core running in Americas", 0.025),
            sku("G2 Instance Core running in Frankfurt", 0.9, region="europe-west3"),
            sku("G2 Custom Instance Core running in Americas", 0.9),
            sku("G2 Instance Ram running in Americas", 0.003, "GiBy.h"),
            sku("Nvidia L4 GPU running in Americas", 0.56),
            sku("Nvidia L4 GPU attached to DWS Defined Duration VMs running in Americas", 0.9),
            sku("Spot Preemptible G2 Instance Core running in Americas", 0.01),
            sku("Spot Preemptible G2 Instance Ram running in Americas", 0.001, "GiBy.h"),
            sku("Nvidia L4 GPU attached to Spot Preemptible VMs running in Americas", 0.2),
        ]

    def settings(self):
        image = "projects/images/global/images/family/gpu"
        return {"project": self.ACCOUNT, "zones": [*self.ZONES], "endpoint": self.url, "image": image}

    def environment(self, folder):
        path = folder / "user.json"
        path.write_text(json.dumps({"type": "authorized_user", "refresh_token": self.SECRET}))
        return NO_METADATA | {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}

    def new_id(self, zone, name):
        return f"{zone}/{name}"

    def route(self, request):
        [(operation, match)] = [
            (operation, match)
            for method, pattern, operation in ROUTES
            if method == request.method and (match := re.fullmatch(pattern, request.path))
        ]

        def perform(request):
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            if operation not in ("token", "metadata") and bearer not in self.tokens:
                raise ApiError(401, "authError", f"{bearer} is no good")
            return getattr(self, re.sub(r"\.|(?=[A-Z])", "_", operation).lower())(
                request, **match.groupdict()
            )

        return operation, perform

    def error_body(self, request, error):
        if request.operation == "token":
            return {"error": error.code, "error_description": error.message}
        return {"error": {"code": error.status, "message": error.message, "errors": [{"reason": error.code}]}}

    def grant(self, kind):
        self.tokens.add(token := f"{kind}-{len(self.requests)}")
        return {"access_token": token, "expires_in": self.credentials_last}

    def token(self, request):
        params = request.params
        proof = params.get("refresh_token") or params.get("subject_token")
        if proof not in (None, self.SECRET):
            raise ApiError(400, "invalid_grant", f"{proof} is no good")
        return self.grant(params["grant_type"].rpartition(":")[2])

    def metadata(self, request):
        if request.headers["metadata-flavor"] != "Google":
            raise ApiError(403, "forbidden")
        return self.grant("instance")

    def iam_impersonate(self, _request):
        return {"accessToken": self.grant("impersonated")["access_token"], "expireTime": stamp(now(hours=1))}

    def iam_test(self, request):
        return {"permissions": sorted(set(request.json()["permissions"]) - self.lacked_permissions)}

    def skus_list(self, request):
        skus, token = self.page(self.skus, request.params.get("pageToken"))
        return {"skus": skus, "nextPageToken": token}

    def link_get(self, _request, name):
        if "missing" in name:
            raise ApiError(404, "notFound", f"there is no {name}")
        return {"name": name}

    def listed(self, kind, items, request):
        member, pattern = re.fullmatch(r'(\w+) eq "(.*)"', request.params["filter"]).groups()
        found = [each for each in items if re.fullmatch(pattern, each[member])]
        found, token = self.page(found, request.params.get("pageToken"))
        content = {"kind": f"compute#{kind}List", "items": found, "nextPageToken": token}
        return {key: value for key, value in content.items() if value}

    def machine_types_list(self, request, zone):
        sold = [
            {"name": name, **shape}
            for name, shape in MACHINE_TYPES.items()
            if (name, zone) not in self.not_sold
        ]
        return self.listed("machineType", sold, request)

    def accelerator_types_list(self, request, zone):
        return self.listed(
            "acceleratorType", [{"name": "nvidia-tesla-t4"}] if zone == self.ZONES[0] else [], request
        )

    def begin(self, kind, machine_id, request_id=""):
        zone, name = machine_id.split("/")
        operation = {
            "name": f"operation-{len(self.operations)}",
            "operationType": kind,
            "targetLink": f"{self.url}/compute/v1/projects/{self.ACCOUNT}/zones/{zone}/instances/{name}",
            "clientOperationId": request_id,
            "status": "RUNNING",
            "insertTime": pacific(now()),
        }
        self.operations.append(operation)
        return operation

    @staticmethod
    def finish(operation, error=None):
        operation |= {"status": "DONE", "endTime": pacific(now())}
        if error:
            errors = [{"code": error.code, "message": error.message}]
            operation |= {"httpErrorStatusCode": error.status, "error": {"errors": errors}}

    def operations_on(self, machine_id):
        zone, name = machine_id.split("/")
        return [each for each in self.operations if each["targetLink"].endswith(f"{zone}/instances/{name}")]

    def abort(self, machine):
        super().abort(machine)
        self.finish(self.operations_on(machine.id)[0], ApiError(*self.ERRORS["stock"], REASONS["stockout"]))

    def reclaim(self, machine):
        super().reclaim(machine)
        self.finish(self.begin("compute.instances.preempted", machine.id))

    def operations_list(self, request, zone):
        for machine in self.machines.values():
            for operation in self.operations_on(machine.id):
                if machine.state == "gone" and operation["status"] != "DONE":
                    self.finish(operation)
        return self.listed(
            "operation", [each for each in self.operations if zone in each["targetLink"]], request
        )

    def operations_wait(self, _request, zone, name):
        return next(each for each in self.operations if each["name"] == name and zone in each["targetLink"])

    def instances_insert(self, request, zone):
        body, request_id = request.json(), request.params["requestId"]
        for operation in self.operations:
            if self.honours_request_ids and operation["clientOperationId"] == request_id:
                return operation
        scheduling = body["scheduling"]
        is_spot = scheduling["provisioningModel"] == "SPOT"
        if "instanceTerminationAction" in scheduling and not is_spot:
            raise ApiError(400, "invalid", "a standard instance has no termination action")
        machine_id = self.new_id(zone, body["name"])
        if machine_id in {each.id for each in self.alive()}:
            raise ApiError(409, "alreadyExists")
        operation = self.begin("insert", machine_id, request_id)
        accepted = dict(operation)
        script = next(each["value"] for each in body["metadata"]["items"] if each["key"] == "startup-script")
        type_name = body["machineType"].rpartition("/")[2]
        try:
            details = {"name": body["name"], "is_spot": is_spot, "user_data": script, "state": "STAGING"}
            machine = self.buy(body["labels"], type_name, zone, **details)
        except ApiError as error:
            self.finish(operation, error)
        else:
            if not self.is_slow:
                self.finish(operation)
                machine.state = "running"
        return accepted

    def resource(self, machine):
        return {
            "kind": "compute#instance",
            "name": machine.id.split("/")[1],
            "zone": f"{self.url}/compute/v1/projects/{self.ACCOUNT}/zones/{machine.zone}",
            "status": STATUSES.get(machine.state, machine.state),
            "creationTimestamp": pacific(machine.created_at),
            "labels": machine.tags,
            "networkInterfaces": [{"networkIP": "10.0.0.7"}],
        }

    def named(self, zone, name):
        machine = self.machines.get(self.new_id(zone, name))
        if machine is None or machine.state == "gone" or machine.is_hidden:
            raise ApiError(404, "notFound")
        return machine

    def instances_get(self, _request, zone, name):
        return self.resource(self.named(zone, name))

    def instances_delete(self, _request, zone, name):
        machine = self.named(zone, name)
        self.release(machine)
        return self.begin("delete", machine.id)

    def instances_aggregated_list(self, request):
        key, value = re.fullmatch(r'labels\.(\S+) = "(.*)"', request.params["filter"]).groups()
        shown = [each for each in self.alive() if not each.is_hidden and each.tags.get(key) == value]
        shown, token = self.page(shown, request.params.get("pageToken"))
        items = {"zones/europe-west3-a": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
        for machine in shown:
            items.setdefault(f"zones/{machine.zone}", {"instances": []})["instances"].append(
                self.resource(machine)
            )
        page = {"kind": "compute#instanceAggregatedList", "items": items, **self.listing_extras}
        return page | ({"nextPageToken": token} if token else {})
