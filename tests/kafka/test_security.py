"""A broker with TLS, SASL and access control."""

import json
import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from tests.waiting import wait_for
from thresher.log import open_log
from thresher.records.topics import INBOX, Message
from thresher.settings import Settings
from tools.kafka.broker import Broker, free_port

PASSWORD = "correct-horse"
RESOURCES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "transactional-id": ResourceType.TRANSACTIONAL_ID,
}


@pytest.fixture(scope="module")
def guarded(java, tmp_path_factory):
    """Its plain port is the administrator's."""
    folder, port = tmp_path_factory.mktemp("guarded"), free_port()
    keytool = ["keytool", "-keystore", folder / "keys.p12", "-storepass", "throwaway", "-alias", "broker"]
    subject = ["-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1"]
    subprocess.run([*keytool, "-genkeypair", "-keyalg", "EC", *subject], check=True, capture_output=True)
    subprocess.run([*keytool, "-exportcert", "-rfc", "-file", folder / "ca.pem"], check=True, capture_output=True)
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{PASSWORD}";'
    properties = {
        "ssl.keystore.location": folder / "keys.p12",
        "ssl.keystore.password": "throwaway",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Broker(folder, listeners={"SASL_SSL": port}, properties=properties) as broker:
        broker.secure_address = f"127.0.0.1:{port}"
        yield broker


def as_ann(broker, **changes):
    options = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.folder / "ca.pem"),
        "sasl": {"mechanism": "PLAIN", "username": "ann", "password": PASSWORD},
    }
    return {"THRESHER_KAFKA": broker.secure_address, "THRESHER_KAFKA_OPTIONS": json.dumps(options | changes)}


def grant(broker, rights):
    admin, allow = AdminClient({"bootstrap.servers": broker.address}), AclPermissionType.ALLOW
    bindings = [
        AclBinding(RESOURCES[row["resource"]], row["prefix"], "PREFIXED", "User:ann", "*", operation, allow)
        for row in rights
        for operation in (name.replace("Configs", "_Configs").upper() for name in row["operations"])
    ]
    for future in admin.create_acls(bindings).values():
        future.result()
    every = AclBindingFilter(ResourceType.ANY, None, ResourcePatternType.ANY, None, None, AclOperation.ANY, allow)
    wait_for(lambda: set(admin.describe_acls(every).result()) >= set(bindings))


def test_a_user_who_may_not_make_topics_is_told_what_to_ask_for_and_that_is_enough(guarded, thresher, monkeypatch):
    monkeypatch.setenv("THRESHER_KAFKA_PARTITIONS", "1")
    ann = as_ann(guarded)
    assert "`thresher topics` prints" in thresher("process", env=ann, status=1).stderr
    rights = [row for row in thresher.json("topics", env=ann) if "operations" in row]
    grant(guarded, [row for row in rights if "Create" not in row["operations"]])
    assert "`thresher topics` prints" in thresher("process", env=ann, status=1).stderr

    thresher("topics", "--apply", "--kafka", guarded.address)
    with open_log(Settings(kafka=guarded.address)) as log:
        log.write([Message(INBOX, b"not a record")])
    assert PASSWORD not in thresher("process", "--drain", env=ann).stderr
    assert thresher.json("status", env=ann)[0]["rejected"] == 1


def test_a_wrong_password_is_refused_at_once_and_not_shown(guarded, thresher):
    ann = as_ann(guarded, sasl={"mechanism": "PLAIN", "username": "ann", "password": "wrong-horse"})
    said = thresher("process", env=ann, status=1).stderr
    assert "did not let us in" in said and "horse" not in said


def test_a_certificate_that_is_not_trusted_is_refused(guarded, thresher):
    ann = as_ann(guarded, **{"ssl.ca.location": "probe"})
    assert "certificate verify failed" in thresher("process", env=ann, status=1).stderr


@pytest.mark.parametrize("option", [{"sasl.pasword": PASSWORD}, {"security.protocol": PASSWORD}])
def test_a_bad_option_is_named_and_no_secret_with_it(guarded, thresher, option):
    said = thresher("process", env=as_ann(guarded, **option), status=2).stderr
    assert next(iter(option)) in said and PASSWORD not in said
