"""Holds requests against AWS's own library. It runs in the Python that has botocore, and calls nothing.

Usage: ask_botocore.py check      reads exchanges as JSON, and prints what is wrong with them
       ask_botocore.py template   prints a launch template's data that has every member
"""

import json
import sys
from urllib.parse import parse_qsl
from xml.etree import ElementTree

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.session import Session
from botocore.validate import ParamValidator

MODELS = {name: Session().get_service_model(name) for name in ("ec2", "sts", "pricing")}


def name_in_request(name, shape):
    name = shape.serialization.get("queryName") or shape.serialization.get("name", name)
    return name[0].upper() + name[1:]


def name_in_reply(name, shape):
    return shape.serialization.get("name", name)


def members(shape, naming):
    return {naming(name, each): each for name, each in getattr(shape, "members", {}).items()}


def is_valid(shape, steps, value):
    if shape is None:
        return False
    if shape.type_name == "list":
        return bool(steps) and steps[0].isdigit() and is_valid(shape.member, steps[1:], value)
    if steps:
        return is_valid(members(shape, name_in_request).get(steps[0]), steps[1:], value)
    if shape.type_name == "string":
        return not shape.enum or value in shape.enum
    checks = {"boolean": value in ("true", "false"), "integer": value.isdigit(), "structure": False}
    return checks.get(shape.type_name, True)


def unknown_elements(shape, element):
    for child in element:
        inner = shape.member if shape.type_name == "list" else members(shape, name_in_reply).get(child.tag)
        if inner is None:
            yield f"no {child.tag} in {element.tag}"
        else:
            yield from unknown_elements(inner, child)


def faults_of(exchange):
    headers, body = exchange["headers"], exchange["body"]
    authorization = headers["authorization"]
    key_id, _, region, service, _ = authorization.split("Credential=")[1].split(",")[0].split("/")
    signed = authorization.split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest("POST", exchange["url"], {name: headers[name] for name in signed}, body.encode())
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key_id, exchange["secrets"][key_id]), service, region)
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    if not authorization.endswith(f"Signature={signature}"):
        yield "the signature differs"

    model = MODELS[service]
    operation = model.operation_model(exchange["operation"])
    if service == "pricing":
        assert headers["x-amz-target"] == f"{model.metadata['targetPrefix']}.{operation.name}"
        yield from (
            ParamValidator().validate(json.loads(body), operation.input_shape).generate_report().splitlines()
        )
        return
    params = dict(parse_qsl(body, keep_blank_values=True))
    assert (params.pop("Action"), params.pop("Version")) == (operation.name, model.api_version)
    for name, value in params.items():
        if not is_valid(operation.input_shape, name.split("."), value):
            yield f"{name}={value}"
    if service == "ec2" and exchange["reply"]:
        yield from unknown_elements(operation.output_shape, ElementTree.fromstring(exchange["reply"]))


def example_of(shape):
    if shape.type_name == "structure":
        return {name: example_of(each) for name, each in members(shape, name_in_reply).items()}
    if shape.type_name == "list":
        return [example_of(shape.member)]
    return False if shape.type_name == "boolean" else (getattr(shape, "enum", None) or ["1"])[0]


if sys.argv[1] == "check":
    print(
        json.dumps(
            [f"{each['operation']}: {fault}" for each in json.load(sys.stdin) for fault in faults_of(each)]
        )
    )
else:
    print(json.dumps(example_of(MODELS["ec2"].shape_for("ResponseLaunchTemplateData"))))
