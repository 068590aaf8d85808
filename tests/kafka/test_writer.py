from confluent_kafka import Producer

from thresher.log import open_log, read_all
from thresher.log.kafka import writer
from thresher.records.topics import PAGES, Message


def test_a_partition_takes_a_producers_first_message_before_it_is_sent_another(settings, monkeypatch):
    """Otherwise a broker that refuses the first request and takes the second loses records without an error."""
    calls = []

    class Watched(Producer):
        def produce(self, topic, value, *others):
            calls.append(value.decode())
            super().produce(topic, value, *others)

        def flush(self):
            calls.append("flush")
            super().flush()

    def write(*values):
        calls.clear()
        log.write([Message(PAGES, value.encode(), route="abc".index(value[0])) for value in values])
        return " ".join(calls)

    with open_log(settings) as log:
        monkeypatch.setattr(writer, "Producer", Watched)
        assert write("a1", "a2", "b1", "a3") == "a1 b1 flush a2 a3 flush"
        assert write("a4", "a5", "b2") == "a4 a5 b2 flush"
        assert write("a6", "c1", "c2") == "c1 flush a6 c2 flush"
        stored = [record.value.decode() for record in read_all(log, PAGES)]
    assert [value for value in stored if value.startswith("a")] == [f"a{n}" for n in range(1, 7)]
