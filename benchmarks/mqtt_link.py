"""What the MQTT link costs, through a private mosquitto on loopback: python benchmarks/mqtt_link.py"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fixtures.broker import KEY, Mosquitto
from fixtures.links import accept, settings_for

from edgevoice.adapters.mqtt.link import Link
from edgevoice.adapters.mqtt.subscriber import Subscriber
from edgevoice.events import Decision

DECISIONS = 200
IDLE_S = 30


def latencies_ms(link: Link, subscriber: Subscriber) -> list[float]:
    latencies = []
    for _ in range(DECISIONS):
        time.sleep(0.05)
        began = time.perf_counter()
        link.publish(accept())
        while not isinstance(received := subscriber.receive(5), Decision):
            assert received, "a decision was lost"
        latencies.append((time.perf_counter() - began) * 1000)
    return latencies


def measure(url: str) -> None:
    with Link(settings_for(url)) as link:
        assert link.wait()
        began = time.process_time()
        time.sleep(IDLE_S)
        print(f"idle: {100 * (time.process_time() - began) / IDLE_S:.3f}% of a core")
        with Subscriber(settings_for(url), KEY) as subscriber:
            assert subscriber.wait(5)
            cuts = statistics.quantiles(latencies_ms(link, subscriber), n=20)
    print(f"publish to subscriber: median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        broker = Mosquitto(Path(folder))
        broker.start()
        try:
            measure(broker.url)
        finally:
            broker.close()
