"""What all three providers get from their one HTTP client."""

import ssl
import subprocess

import pytest
from driver import failure, group_in

pytestmark = pytest.mark.clouds("aws")


def test_a_server_is_trusted_only_through_a_known_authority(cloud, start_driver, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=fake -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    cloud.serve_tls(context)

    environment = cloud.environment(tmp_path)
    assert "certificate" in failure(start_driver(environment).offers, group_in(cloud)).message
    assert not cloud.requests
    for variable in ("AWS_CA_BUNDLE", "SSL_CERT_FILE"):
        assert start_driver(environment | {variable: str(certificate)}).offers(group_in(cloud))


def test_a_huge_reply_is_given_up(cloud, provider):
    provider.offers(group_in(cloud))
    cloud.describe_instances = lambda _params: "a" * 40_000_000
    error = failure(provider.list)
    assert (error.refusal, error.message.endswith("larger than 32Mi")) == (None, True)


def test_a_vendors_words_are_cut_short_and_made_harmless(cloud, provider):
    provider.offers(group_in(cloud))
    cloud.error_body = lambda *_: (
        f"<Response><Error><Code>X</Code><Message>a\n&#27;{'b' * 9000}</Message></Error></Response>"
    )
    cloud.keys.clear()
    message = failure(provider.list).message
    assert message.startswith("X: a") and message.isprintable() and len(message) < 700
