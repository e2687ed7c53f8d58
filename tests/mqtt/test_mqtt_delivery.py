"""An accept arrives at once or never, whatever happens to the broker or the network."""

import errno
import json
import signal
import socket
from datetime import UTC, datetime

from fixtures.broker import KEY, PATIENCE_S, eventually
from fixtures.links import accept, settings_for
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgevoice.adapters.mqtt import connection, session
from edgevoice.adapters.mqtt.broker import broker_from
from edgevoice.adapters.mqtt.freshness import MAX_AGE_S
from edgevoice.adapters.mqtt.subscriber import Status, Subscriber
from edgevoice.events import Decision


def age_s(decision):
    return (datetime.now(UTC) - datetime.fromisoformat(decision.time)).total_seconds()


def let_age(decision, limit_s):
    eventually(lambda: age_s(decision) > limit_s + 0.1)


def users_up_to_a_fresh_accept(link, heard):
    """Anything held back would arrive before the accept that gets through after it."""

    def got_through():
        link.publish(accept(user="fresh"))
        return "fresh" in [event["user"] for event in heard.events()]

    eventually(got_through)
    return {event["user"] for event in heard.events()}


def test_an_accept_made_while_the_broker_is_away_is_never_sent(broker, open_link, caplog):
    link, heard = open_link(broker.url), broker.collect()
    broker.stop()
    eventually(lambda: not link.wait(0))
    assert not link.publish(accept(user="late"))
    broker.start()
    assert users_up_to_a_fresh_accept(link, heard) == {"fresh"}
    assert "not sent on edgevoice/door/decision" in caplog.text


def test_an_accept_never_enters_a_stalled_connection(broker, proxy, open_link):
    link, heard = open_link(proxy.url), broker.collect()
    proxy.stall()
    link.publish(held := accept(user="late"))
    let_age(held, connection.SEND_WITHIN_S)
    proxy.resume()
    assert users_up_to_a_fresh_accept(link, heard) == {"fresh"}
    assert held.id.encode() not in proxy.carried


def test_a_frozen_broker_is_given_up_and_gets_no_accept_when_it_wakes(broker, open_link):
    link, heard = open_link(broker.url), broker.collect()
    with broker.frozen():
        link.publish(accept(user="late"))
        eventually(lambda: not link.wait(0))
    assert users_up_to_a_fresh_accept(link, heard) == {"fresh"}
    assert broker.retained("edgevoice/door/status") == {"edgevoice/door/status": b"online"}


def test_closing_on_a_stalled_connection_is_bounded_and_sends_no_accept(proxy, open_link, monkeypatch):
    monkeypatch.setattr(connection, "CLOSE_WITHIN_S", 0.1)
    link = open_link(proxy.url)
    proxy.stall()
    link.publish(held := accept())
    link.close()
    let_age(held, connection.SEND_WITHIN_S)
    proxy.resume()
    eventually(lambda: not link.wait(0))
    assert held.id.encode() not in proxy.carried


def test_a_stall_that_catches_an_accept_resets_the_socket_and_watch_ignores_it(
    broker, proxy, open_link, start_watch, monkeypatch
):
    watch = start_watch(broker.url)
    # A new session could otherwise displace the old one before the held accept gets to the broker.
    monkeypatch.setattr(connection, "FIRST_RETRY_S", PATIENCE_S)
    link = open_link(proxy.url)
    proxy.stall_at = b'"late"'
    link.publish(held := accept(user="late"))
    assert proxy.stalled.wait(PATIENCE_S)
    eventually(lambda: proxy.sockets[0].getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNRESET)
    let_age(held, MAX_AGE_S)
    proxy.resume()
    watch.wait_for("ignored a stale message")
    assert watch.out == ""


def test_a_subscriber_that_was_stalled_or_frozen_ignores_what_waited(broker, proxy, open_link, start_watch):
    stalled, frozen = start_watch(proxy.url, "--json"), start_watch(broker.url, "--json")
    link = open_link(broker.url)
    proxy.stall()
    frozen.process.send_signal(signal.SIGSTOP)
    link.publish(held := accept(user="late"))
    let_age(held, MAX_AGE_S)
    proxy.resume()
    frozen.process.send_signal(signal.SIGCONT)
    link.publish(accept(user="fresh"))
    for watch in (stalled, frozen):
        watch.wait_for('"fresh"')
        assert json.loads(watch.out)["user"] == "fresh"
        assert "ignored a stale message" in watch.err


def test_the_broker_keeps_no_accept_for_a_persistent_session(broker, open_link):
    topics = []
    absent = Client(CallbackAPIVersion.VERSION2, "absent", clean_session=False)
    absent.on_message = lambda _client, _data, message: topics.append(message.topic)
    absent.on_subscribe = lambda *_: absent.disconnect()
    absent.connect("127.0.0.1", broker.port)
    absent.subscribe("edgevoice/#", qos=2)
    absent.loop_forever()
    link = open_link(broker.url)
    link.publish(accept())
    link.close()
    absent.reconnect()
    eventually(lambda: absent.loop(0.01) == 0 and len(topics) >= 2)
    assert topics == ["edgevoice/door/status"] * 2


def test_fifty_broker_restarts_bring_no_late_or_duplicate_accept(broker, open_link, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_RETRY_S", 0.01)
    link = open_link(broker.url)
    made_while_away, received = set(), []

    def got_through():
        link.publish(accept(user=f"round {restart}"))
        while (item := subscriber.receive(0)) is not None:
            if not isinstance(item, Status):
                received.append(item)
        return any(isinstance(item, Decision) and item.user == f"round {restart}" for item in received)

    with Subscriber(settings_for(broker.url), KEY) as subscriber:
        for restart in range(50):
            link.publish(accept(user="racing the restart"))
            broker.stop(kill=restart % 2)
            link.publish(away := accept(user="away"))
            made_while_away.add(away.id)
            broker.start()
            eventually(got_through)
    # The link alone is enough: the subscriber had nothing to throw out.
    assert all(isinstance(item, Decision) for item in received)
    assert len({item.id for item in received} - made_while_away) == len(received) >= 50


def test_the_kernel_neither_delays_packets_nor_retransmits_for_long(broker):
    opened = session.Session(broker_from(settings_for(broker.url).mqtt), "test", print)
    opened.open()
    link = opened._socket()
    assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    assert 0 < link.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) <= MAX_AGE_S * 1000
    opened.close()
