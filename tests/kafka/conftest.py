import subprocess
from pathlib import Path

import pytest

from tests.crawler.conftest import web  # noqa: F401
from tests.kafka.logins import PASSWORD
from thresher.log.kafka import plan
from tools.kafka.broker import Broker, class_path, free_port


@pytest.fixture
def settings(kafka):
    return kafka


@pytest.fixture
def quick_cleaner(monkeypatch):
    """Topics that are made after this have periods of a second or less, where they would have hours."""
    monkeypatch.setattr(plan, "SEGMENT_SECONDS", 1)
    monkeypatch.setattr(plan, "COMPACTION_SECONDS", 1)
    monkeypatch.setattr(plan, "TOMBSTONE_SECONDS", 2)


@pytest.fixture(scope="session")
def policy(java, tmp_path_factory):
    """The arguments of a Broker that has ManagedPolicy."""
    classes = tmp_path_factory.mktemp("policy")
    source = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run(["javac", "-cp", class_path(), "-d", classes, source], check=True)
    names = ("create.topic.policy.class.name", "alter.config.policy.class.name")
    return {"classes": classes, "properties": dict.fromkeys(names, "ManagedPolicy")}


@pytest.fixture(scope="session")
def guarded(policy, tmp_path_factory):
    """A broker with TLS, SASL, access control and limits. Its plain port is the administrator's."""
    folder = tmp_path_factory.mktemp("guarded")
    port = free_port()
    keytool = ["keytool", "-keystore", folder / "keys.p12", "-storepass", "throwaway", "-alias", "broker"]
    subject = ["-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1"]
    subprocess.run([*keytool, "-genkeypair", "-keyalg", "EC", *subject], check=True, capture_output=True)
    subprocess.run([*keytool, "-exportcert", "-rfc", "-file", folder / "ca.pem"], check=True, capture_output=True)
    plain = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="{PASSWORD}";'
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = policy["properties"] | {
        "ssl.keystore.location": folder / "keys.p12",
        "ssl.keystore.password": "throwaway",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-256.connections.max.reauth.ms": 3000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Broker(folder, listeners={"SASL_SSL": port}, properties=properties, classes=policy["classes"]) as broker:
        broker.secure_address = f"127.0.0.1:{port}"
        yield broker
