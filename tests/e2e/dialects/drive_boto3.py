"""Makes PCS calls with boto3, and holds each reply against the model. It runs in the Python that has boto3.

Each line of input is a call, and gets a line of output.
"""

import json
import re
import sys
from datetime import datetime

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

TYPES = {"structure": dict, "map": dict, "list": list, "string": str, "timestamp": str, "integer": int}


def faults(shape, value, path):
    """All that the model says of a value, which is more than botocore itself checks."""
    if not isinstance(value, TYPES[shape.type_name]):
        yield f"{path} is no {shape.type_name}"
        return
    rules = shape.metadata
    size = value if shape.type_name == "integer" else len(value)
    if not rules.get("min", size) <= size <= rules.get("max", size):
        yield f"{path} is out of range"
    if value not in rules.get("enum", [value]):
        yield f"{path} is none of its choices"
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        yield f"{path} does not match its pattern"
    if shape.type_name == "timestamp":
        datetime.fromisoformat(value)
    elif shape.type_name == "list":
        for item in value:
            yield from faults(shape.member, item, f"{path}[]")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from faults(shape.key, key, f"{path}.key")
            yield from faults(shape.value, item, f"{path}.{key}")
    elif shape.type_name == "structure":
        yield from (f"{path}.{name} is missing" for name in shape.required_members if name not in value)
        for name, item in value.items():
            if name in shape.members:
                yield from faults(shape.members[name], item, f"{path}.{name}")
            else:
                yield f"{path}.{name} is unknown"


def perform(client, operation, parameters):
    model = client.meta.service_model
    method = next(name for name, each in client.meta.method_to_api_mapping.items() if each == operation)
    replies = []

    def keep(http_response, **_):
        replies.append(http_response)

    client.meta.events.register("after-call", keep)
    try:
        getattr(client, method)(**parameters)
        error, shape = None, model.operation_model(operation).output_shape
    except ClientError as raised:
        error = type(raised).__name__
        shape = model.shape_for_error_code(raised.response["Error"]["Code"])
    client.meta.events.unregister("after-call", keep)

    body = json.loads(replies[0].content)
    told = {name: value for name, value in body.items() if name != "__type"}
    found = list(faults(shape, told, operation)) if shape else ["the model has no such error"]
    return {"status": replies[0].status_code, "error": error, "body": body, "faults": found}


def main():
    clients = {}
    config = Config(parameter_validation=False, retries={"total_max_attempts": 1})
    for line in sys.stdin:
        call = json.loads(line)
        account = (call["url"], call["keyId"], call["secret"])
        if account not in clients:
            clients[account] = boto3.client(
                "pcs",
                region_name="us-east-1",
                endpoint_url=call["url"],
                aws_access_key_id=call["keyId"],
                aws_secret_access_key=call["secret"],
                config=config,
            )
        print(json.dumps(perform(clients[account], call["operation"], call["parameters"])), flush=True)


main()
