"""A broker with TLS, SASL and access control."""

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from tests.kafka.administration import admin_of, grant
from tests.kafka.logins import PASSWORD, as_ann
from tests.waiting import wait_for
from thresher.log import open_log
from thresher.records.topics import INBOX, Message
from thresher.settings import Settings
from thresher.stream.jobs import JOBS, lag


def test_a_user_who_may_not_make_topics_is_told_what_to_ask_for_and_that_is_enough(guarded, thresher, monkeypatch):
    monkeypatch.setenv("THRESHER_KAFKA_PARTITIONS", "1")
    ann = as_ann(guarded)
    assert "`thresher topics` prints" in thresher("process", env=ann, status=1).stderr
    grant(guarded, "thresher", without=["Create", "AlterConfigs"])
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


def test_a_login_that_starts_failing_is_reported_and_work_goes_on_once_it_is_mended(guarded, thresher, monkeypatch):
    admin = admin_of(guarded)

    def set_password(password):
        credential = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
        change = UserScramCredentialUpsertion("bo", credential, password.encode())
        admin.alter_user_scram_credentials([change])["bo"].result()

    monkeypatch.setenv("THRESHER_KAFKA_PREFIX", "expiring")
    monkeypatch.setenv("THRESHER_KAFKA_PARTITIONS", "1")
    set_password(PASSWORD)
    grant(guarded, "expiring", user="bo")
    login = {"mechanism": "SCRAM-SHA-256", "username": "bo", "password": PASSWORD}
    worker = thresher.start("process", "--only", "router", env=as_ann(guarded, sasl=login))
    assert any("Running router" in line for line in worker.stderr)
    set_password("another")
    report = next(line for line in worker.stderr if "no longer lets us in" in line)
    assert "authentication" in report.lower() and PASSWORD not in report

    set_password(PASSWORD)
    with open_log(Settings.load(kafka=guarded.address)) as log:
        log.write([Message(INBOX, b"not a record")])
        wait_for(lambda: not lag(log, JOBS["router"]))
