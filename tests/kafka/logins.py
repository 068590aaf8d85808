"""Logging in to the `guarded` broker."""

import json

PASSWORD = "correct-horse"


def ann_options(broker):
    return {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.folder / "ca.pem"),
        "sasl": {"mechanism": "PLAIN", "username": "ann", "password": PASSWORD},
    }


def as_ann(broker, **changes):
    """The environment of a command."""
    options = ann_options(broker) | changes
    return {"THRESHER_KAFKA": broker.secure_address, "THRESHER_KAFKA_OPTIONS": json.dumps(options)}
