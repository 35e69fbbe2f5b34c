"""Calls the real providers through the program provider_driver, as the server would."""

import json
import subprocess
from dataclasses import dataclass

import pytest
from fake_cloud import now
from harness import PATIENCE, PROGRAMS, WEIR

INSTALLATION = "0123456789abcdef"
JOIN_TOKEN = "weirjoin.single-use-secret"
USER_DATA = f"#!/bin/bash\n# {{\"quotes\": 'é & +'}}\njoin {JOIN_TOKEN}\n"
LAUNCH_SETTINGS = ("orphanAfter", "agent", "spot", "aws", "gcp", "alibaba", "extraParams")


@dataclass
class ProviderError(Exception):
    refusal: str | None
    message: str
    is_final: bool

    def __str__(self):
        return repr(self)


class InvalidGroup(Exception):
    pass


def failure(call, *arguments, **options):
    """The error of a call that must fail."""
    with pytest.raises(ProviderError) as raised:
        call(*arguments, **options)
    return raised.value


def wire_time(time):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def shape(name, **more):
    return {
        "name": name,
        "cpus": 4,
        "memory": "16Gi",
        "gpus": {"model": "l4", "count": 1},
        "currency": "USD",
        **more,
    }


def group_in(cloud, settings=None, **spec):
    """A group's spec, of the cloud's first type. A setting that is None is left out."""
    own = {cloud.PROVIDER: cloud.settings() | (settings or {})}
    return {
        "provider": cloud.PROVIDER,
        "instanceTypes": [shape(cloud.TYPES[0])],
        "maxNodes": 4,
        **own,
        **spec,
    }


def launch_of(group, offer, number=1, **more):
    return {
        "token": f"{INSTALLATION}-{number}",
        "nodeName": f"gpus-{number}",
        "group": "gpus",
        "askedAt": wire_time(now()),
        "offer": offer,
        "settings": {key: group[key] for key in LAUNCH_SETTINGS if key in group},
        **more,
    }


class Driver:
    """One process, with only the environment that it is given. Calls go to the site of the last offers."""

    def __init__(self, folder, environment, patience="20s"):
        self._popen = subprocess.Popen(
            [PROGRAMS / "provider_driver", INSTALLATION, patience, folder, WEIR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": "/usr/bin:/bin", "HOME": str(folder), **environment},
            text=True,
        )
        self.site = None

    def close(self):
        self._popen.communicate(timeout=PATIENCE)
        assert self._popen.returncode == 0

    def call(self, name, **members):
        print(json.dumps({"call": name, **members}), file=self._popen.stdin, flush=True)
        reply = json.loads(self._popen.stdout.readline())
        if "invalid" in reply:
            raise InvalidGroup(reply["invalid"])
        if "error" in reply:
            raise ProviderError(**reply["error"])
        return reply["value"]

    def offers(self, group):
        offers = self.call("offers", group=group)
        self.site = offers[0]["site"]
        return offers

    def diagnose(self, group):
        return {each["check"]: each for each in self.call("diagnose", group=group)}

    def prepare(self, group, number=1):
        """A launch of the group's first offer."""
        return launch_of(group, self.offers(group)[0], number)

    def create(self, launch, user_data=USER_DATA):
        return self.call("create", request=launch, joinToken=JOIN_TOKEN, userData=user_data)

    def buy(self, group, number=1):
        return self.create(self.prepare(group, number))

    def status(self, instance_id):
        return self.call("status", site=self.site, id=instance_id)

    def terminate(self, instance_id):
        return self.call("terminate", site=self.site, id=instance_id)

    def renew(self, instance_id, until):
        return self.call("renew", site=self.site, id=instance_id, until=wire_time(until))

    def list(self):
        return self.call("list", site=self.site)
