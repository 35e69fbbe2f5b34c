"""Each cloud's chain of credentials. Every address in it is the fake's."""

import base64
import json
import subprocess

import pytest
from driver import failure, group_in
from fake_cloud import Fault

PREFIXES = {"aws": "AWS", "alibaba": "ALIBABA_CLOUD"}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)


def whose(provider, group):
    """What the credentials are called, once they have proved good for a listing."""
    findings = provider.diagnose(group)
    assert findings["credentials"]["ok"], findings
    assert findings["listing"]["ok"], findings
    return findings["credentials"]["message"]


def of_instance(cloud):
    return {
        "aws": {"AWS_EC2_METADATA_DISABLED": "false", "AWS_EC2_METADATA_SERVICE_ENDPOINT": cloud.url + "/"},
        "gcp": {"NO_GCE_CHECK": "false", "GCE_METADATA_HOST": cloud.host},
        "alibaba": {"ALIBABA_CLOUD_ECS_METADATA_DISABLED": "false", "WEIR_METADATA_URL": cloud.url},
    }[cloud.PROVIDER]


def test_the_instances_credentials_are_the_last_resort_and_never_pass_a_proxy(cloud, start_driver):
    provider = start_driver(of_instance(cloud) | {"http_proxy": cloud.url})
    assert "instance" in whose(provider, group_in(cloud)).lower()
    assert {each.operation for each in cloud.requests if each.target.startswith("/")} == {"metadata"}
    assert not any(each.target.startswith("http") for each in cloud.sent("metadata"))


@pytest.mark.parametrize(("lifetime", "fetches"), [(3600, 0), (0, 1)])
def test_credentials_are_kept_until_they_expire(cloud, start_driver, lifetime, fetches):
    cloud.credentials_last = lifetime
    provider = start_driver(of_instance(cloud))
    provider.offers(group_in(cloud))
    provider.list()
    cloud.requests.clear()
    assert provider.list() == []
    assert min(len(cloud.sent("metadata")), 1) == fetches


def test_credentials_that_are_turned_down_are_fetched_again(cloud, start_driver):
    provider = start_driver(of_instance(cloud))
    provider.offers(group_in(cloud))
    provider.list()
    if cloud.PROVIDER == "gcp":
        cloud.tokens.clear()
    else:
        cloud.keys |= dict.fromkeys(cloud.keys)
    error = failure(provider.list)
    assert (error.refusal, "instance-" in error.message) == ("denied", False)
    assert provider.list() == []


def test_a_silent_metadata_service_is_a_lack_of_credentials(cloud, start_driver):
    cloud.fail("metadata", Fault.SILENCE)
    error = failure(start_driver(of_instance(cloud), patience="500ms").offers, group_in(cloud))
    assert (error.refusal, error.message.startswith("no credentials")) == ("denied", True)


@pytest.mark.clouds("aws", "alibaba")
def test_another_accounts_credentials_are_refused_for_every_call(cloud, provider, start_driver, tmp_path):
    launch = provider.prepare(group_in(cloud))
    instance = provider.create(launch)
    for key in cloud.keys.values():
        key["account"] = "999"
    cloud.requests.clear()

    restarted = start_driver(cloud.environment(tmp_path))
    restarted.site = provider.site
    for call in [
        (restarted.list,),
        (restarted.create, launch),
        (restarted.status, instance["id"]),
        (restarted.terminate, instance["id"]),
    ]:
        error = failure(*call)
        assert (error.refusal, "999" in error.message) == ("denied", True)
    assert {each.operation for each in cloud.requests} == {"GetCallerIdentity"}


@pytest.mark.clouds("aws", "alibaba")
def test_an_error_that_quotes_the_request_does_not_show_the_session_token(cloud, start_driver):
    key_id = cloud.temporary_key("X")["AccessKeyId"]
    token = cloud.keys[key_id]["token"]
    names = {
        "aws": ("SECRET_ACCESS_KEY", "SESSION_TOKEN"),
        "alibaba": ("ACCESS_KEY_SECRET", "SECURITY_TOKEN"),
    }
    values = zip(("ACCESS_KEY_ID", *names[cloud.PROVIDER]), (key_id, "wrong", token), strict=True)
    provider = start_driver({f"{PREFIXES[cloud.PROVIDER]}_{name}": value for name, value in values})
    error = failure(provider.offers, group_in(cloud))
    assert (error.refusal, token in error.message, "security-token:[hidden]" in error.message) == (
        "denied",
        False,
        True,
    )


@pytest.mark.clouds("aws", "alibaba")
def test_a_pods_identity_is_exchanged_for_a_key(cloud, start_driver, tmp_path):
    prefix = PREFIXES[cloud.PROVIDER]
    variable = {"aws": "AWS_WEB_IDENTITY_TOKEN_FILE", "alibaba": "ALIBABA_CLOUD_OIDC_TOKEN_FILE"}[
        cloud.PROVIDER
    ]
    environment = {variable: write(tmp_path / "token", "proof-of-pod\n"), f"{prefix}_ROLE_ARN": "arn:role"}
    assert whose(start_driver(environment), group_in(cloud)).endswith(("WEB1", "OIDC1"))
    assert cloud.requests[0].params["RoleArn"] == "arn:role"

    write(tmp_path / "token", "stale-proof")
    error = failure(start_driver(environment).offers, group_in(cloud))
    assert (error.refusal, error.message.endswith("[hidden] is no good")) == ("denied", True)


@pytest.mark.clouds("aws", "alibaba")
def test_a_named_profile_never_falls_back_to_other_credentials(cloud, provider):
    error = failure(provider.offers, group_in(cloud, {"profile": "absent"}))
    assert (error.refusal, '"absent"' in error.message, cloud.requests) == ("denied", True, [])


@pytest.fixture
def aws_profiles(cloud, tmp_path):
    printed = write(tmp_path / "key.json", {"Version": 1, **cloud.temporary_key("PROCESS")})
    write(
        tmp_path / ".aws/credentials",
        f"[default]\naws_access_key_id=AKIDFIRST\r\naws_secret_access_key = {cloud.SECRET}\n",
    )
    write(
        tmp_path / ".aws/config",
        f"""
        # A comment.
        [profile role]
        role_arn = arn:role
        source_profile = default
        [profile second-role]
        role_arn = arn:second
        source_profile = role
        [profile process]
        credential_process = cat '{printed}'
        [profile failing]
        credential_process = cat '{printed}' >&2; exit 3
        [profile circle]
        role_arn = arn:role
        source_profile = circle
        [profile sso]
        sso_session = work
        [sso-session work]
        aws_access_key_id = not-a-profile
        """,
    )


@pytest.mark.clouds("aws")
@pytest.mark.usefixtures("aws_profiles")
@pytest.mark.parametrize(
    ("profile", "key"),
    [("", "AKIDFIRST"), ("role", "ASIAROLE2"), ("second-role", "ASIAROLE3"), ("process", "ASIAPROCESS1")],
)
def test_aws_profiles(cloud, start_driver, profile, key):
    assert whose(start_driver({"AWS_PROFILE": profile}), group_in(cloud)) == f"arn:{key}"


@pytest.mark.clouds("aws")
@pytest.mark.usefixtures("aws_profiles")
@pytest.mark.parametrize(
    ("profile", "words"), [("failing", "exited with 3"), ("circle", "circle"), ("sso", "single sign-on")]
)
def test_aws_profiles_that_give_no_key(cloud, provider, profile, words):
    error = failure(provider.offers, group_in(cloud, {"profile": profile}))
    assert (error.refusal, words in error.message, "secret/" in error.message) == ("denied", True, False)


@pytest.mark.clouds("aws")
def test_aws_container_credentials(cloud, start_driver, tmp_path):
    environment = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/container",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": write(tmp_path / "token", "proof-of-container\n"),
    }
    assert whose(start_driver(environment), group_in(cloud)) == "arn:ASIACONTAINER1"


@pytest.mark.clouds("aws")
def test_aws_endpoints_of_the_environment_go_from_general_to_particular(cloud, start_driver, tmp_path):
    endpoints = {"AWS_ENDPOINT_URL": f"{cloud.url}/any", "AWS_ENDPOINT_URL_STS": f"{cloud.url}/sts"}
    start_driver(cloud.environment(tmp_path) | endpoints).offers(group_in(cloud, {"endpoint": None}))
    paths = {each.operation: each.path for each in cloud.requests}
    assert (paths.pop("GetCallerIdentity"), set(paths.values())) == ("/sts/", {"/any/"})


@pytest.mark.clouds("alibaba")
@pytest.mark.parametrize(
    ("profile", "key"),
    [(None, "LTAIFIRST"), ("role", "STS.ROLE1"), ("chain", "STS.ROLE2"), ("process", "LTAIFIRST")],
)
def test_alibaba_profiles(cloud, start_driver, tmp_path, profile, key):
    own_key = {"access_key_id": "LTAIFIRST", "access_key_secret": cloud.SECRET}
    profiles = [
        {"name": "main", "mode": "AK", **own_key},
        {"name": "role", "mode": "RamRoleArn", "ram_role_arn": "acs:role", **own_key},
        {
            "name": "chain",
            "mode": "ChainableRamRoleArn",
            "ram_role_arn": "acs:second",
            "source_profile": "role",
        },
        {"name": "process", "mode": "External", "process_command": f"echo '{json.dumps(own_key)}'"},
    ]
    write(tmp_path / ".aliyun/config.json", {"current": "main", "profiles": profiles})
    assert whose(start_driver({}), group_in(cloud, {"profile": profile})) == f"acs:{key}"


@pytest.mark.clouds("alibaba")
def test_alibaba_credentials_uri(cloud, start_driver):
    assert (
        whose(start_driver({"ALIBABA_CLOUD_CREDENTIALS_URI": f"{cloud.url}/uri"}), group_in(cloud))
        == "acs:STS.URI1"
    )


@pytest.mark.clouds("gcp")
def test_a_service_accounts_assertion_is_one_that_openssl_verifies(cloud, start_driver, tmp_path):
    key = subprocess.check_output(["openssl", "genrsa", "2048"], text=True)
    account = {
        "type": "service_account",
        "client_email": "weir@p",
        "private_key": key,
        "token_uri": f"{cloud.url}/token",
    }
    group = group_in(cloud, {"credentialsFile": write(tmp_path / "key.json", account)})
    assert whose(start_driver({}), group) == "weir@p"

    content, _, signature = cloud.sent("token")[0].params["assertion"].rpartition(".")
    header, claims = (json.loads(base64.urlsafe_b64decode(part + "==")) for part in content.split("."))
    assert (header["alg"], claims["iss"], claims["exp"] - claims["iat"]) == ("RS256", "weir@p", 3600)
    (tmp_path / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
    verify = [
        "openssl",
        "dgst",
        "-sha256",
        "-prverify",
        write(tmp_path / "key.pem", key),
        "-signature",
        tmp_path / "signature",
    ]
    assert subprocess.check_output(verify, input=content, text=True) == "Verified OK\n"


@pytest.mark.clouds("gcp")
def test_gclouds_login_counts_against_its_quota_project(cloud, start_driver, tmp_path):
    login = {"type": "authorized_user", "refresh_token": cloud.SECRET, "quota_project_id": "billed"}
    write(tmp_path / ".config/gcloud/application_default_credentials.json", login)
    assert "gcloud" in whose(start_driver({}), group_in(cloud))
    assert cloud.sent("list")[0].headers["x-goog-user-project"] == "billed"


@pytest.mark.clouds("gcp")
def test_a_workload_impersonates_a_service_account(cloud, start_driver, tmp_path):
    accounts = f"{cloud.url}/v1/projects/-/serviceAccounts"
    workload = {
        "type": "external_account",
        "token_url": f"{cloud.url}/token",
        "credential_source": {"file": write(tmp_path / "token", cloud.SECRET)},
        "service_account_impersonation_url": f"{accounts}/weir@p:generateAccessToken",
    }
    assert (
        whose(start_driver({}), group_in(cloud, {"credentialsFile": write(tmp_path / "f.json", workload)}))
        == "weir@p"
    )
    assert cloud.sent("list")[0].headers["authorization"].startswith("Bearer impersonated")


@pytest.mark.clouds("gcp")
@pytest.mark.parametrize(
    "content",
    [
        "stale-proof",
        {"type": "authorized_user", "refresh_token": "stale-proof"},
        {"type": "service_account", "private_key": "stale-proof"},
    ],
)
def test_a_useless_file_is_denied_without_being_quoted(cloud, provider, tmp_path, content):
    error = failure(
        provider.offers, group_in(cloud, {"credentialsFile": write(tmp_path / "f.json", content)})
    )
    assert (error.refusal, "stale-proof" in error.message) == ("denied", False)
