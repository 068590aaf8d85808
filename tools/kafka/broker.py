"""One Apache Kafka broker on loopback, for the tests and benchmarks. `python -m tools.kafka.broker` runs it for you.

It needs Java 17, and Maven to fetch the jars that pom.xml names.
"""

import argparse
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock

HERE = Path(__file__).parent
_START_SECONDS = 180
_JAVA = ("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "num.network.threads": 2,
    "num.io.threads": 2,
}


def missing() -> str | None:
    """Why no broker can run here."""
    absent = [name for name in ("java", "mvn") if not shutil.which(name)]
    return f"a Kafka broker needs Java 17 and Maven, and PATH has no {' or '.join(absent)}" if absent else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def class_path() -> str:
    pom, listing = HERE / "pom.xml", HERE / "target" / "classpath"
    with FileLock(HERE / "target" / "lock"):
        if not listing.exists() or listing.stat().st_mtime < pom.stat().st_mtime:
            listing.unlink(missing_ok=True)
            goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", str(pom), *goal], check=True)
    return listing.read_text()


class Broker:
    """Keeps its data in `folder`. `listeners` are further ports by protocol, and `properties` further settings.

    `classes` is a folder of plug-ins. With `joins`, a broker and a node id, it is a node of that broker's cluster.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        listeners: dict[str, int] | None = None,
        properties: dict[str, object] | None = None,
        classes: Path | None = None,
        joins: "tuple[Broker, int] | None" = None,
    ) -> None:
        self.folder = folder
        self.port = port or free_port()
        self._classes = classes
        self.address = f"127.0.0.1:{self.port}"
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        role: dict[str, object] = {}
        if joins:
            first, node = joins
            self.controller: int = first.controller
            role = {"process.roles": "broker", "node.id": node}
        else:
            self.controller = ports["CONTROLLER"] = free_port()
        self._properties = _ONE_NODE | {
            **role,
            "log.dirs": folder.resolve() / "data",
            "listeners": ",".join(f"{name}://127.0.0.1:{number}" for name, number in ports.items()),
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "controller.quorum.voters": f"1@127.0.0.1:{self.controller}",
            **(properties or {}),
        }

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "server.properties"
        log = self.folder / "broker.log"
        config.write_text("".join(f"{name}={value}\n" for name, value in self._properties.items()))
        paths = [class_path(), str(self._classes)] if self._classes else [class_path()]
        java = [*_JAVA, "-cp", os.pathsep.join(paths)]
        with log.open("w") as out:
            if not (self.folder / "data" / "meta.properties").exists():
                arguments = ["format", "--cluster-id", "thresher-on-loopback-A", "--config", str(config)]
                subprocess.run([*java, "kafka.tools.StorageTool", *arguments], stdout=out, stderr=out, check=True)
            self.process = subprocess.Popen([*java, "kafka.Kafka", str(config)], stdout=out, stderr=out)
        deadline = time.monotonic() + _START_SECONDS
        while b"Kafka Server started" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"the broker did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a Kafka broker on loopback until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=HERE / "target" / "broker", help="where it keeps its data")
    arguments = parser.parse_args()
    if reason := missing():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Broker(arguments.folder, arguments.port) as broker, contextlib.suppress(KeyboardInterrupt):
        print(f"Kafka is ready: give thresher --kafka {broker.address}. Ctrl-C stops it.", flush=True)
        broker.process.wait()


if __name__ == "__main__":
    main()
