"""Home Assistant's device discovery message for one lock."""

from typing import Any

import msgspec

from edgevoice.adapters.mqtt.messages import Message
from edgevoice.adapters.mqtt.topics import Topics
from edgevoice.settings import Settings


def birth_topic(settings: Settings) -> str:
    return f"{settings.mqtt.discovery_prefix}/status"


def discovery(settings: Settings, paired: bool = False) -> Message:
    """Once paired, the integration shows the lock, so the message is empty and withdraws these entities."""
    identifier = f"edgevoice_{settings.device}"
    config = {
        "device": {
            "identifiers": [identifier],
            "name": f"edgevoice {settings.device}",
            "model": "Voice lock",
        },
        "origin": {"name": "edgevoice"},
        # A component that is only left out would stay. One with nothing but its platform is removed.
        "components": {"arm": {"platform": "button"}}
        | {
            key: {"unique_id": f"{identifier}_{key}", **component}
            for key, component in _components(settings).items()
        },
    }
    topic = f"{settings.mqtt.discovery_prefix}/device/{identifier}/config"
    return Message(topic, b"" if paired else msgspec.json.encode(config), retained=True)


def _components(settings: Settings) -> dict[str, dict[str, Any]]:
    topics = Topics(settings.device)
    components: dict[str, dict[str, Any]] = {
        "decision": {
            "platform": "event",
            "name": "Decision",
            "icon": "mdi:account-voice",
            "state_topic": topics.decision,
            "event_types": ["accept", "reject"],
            "availability_topic": topics.status,
        },
        # Read from the decisions: a retained name would come back after each restart like a new accept.
        "last_user": {
            "platform": "sensor",
            "name": "Last user",
            "icon": "mdi:account-check",
            "state_topic": topics.decision,
            "value_template": "{{ value_json.user if value_json.event_type == 'accept' else this.state }}",
        },
        "lockout": {
            "platform": "binary_sensor",
            "name": "Lockout",
            "device_class": "problem",
            "state_topic": topics.lockout,
            "value_template": "{{ 'ON' if value_json.locked else 'OFF' }}",
            "json_attributes_topic": topics.lockout,
            "availability_topic": topics.status,
        },
        # Always available: a stalled microphone ends the daemon, and the fault should stay in view.
        "microphone": {
            "platform": "binary_sensor",
            "name": "Microphone",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": topics.microphone,
            "value_template": "{{ 'OFF' if value_json.health == 'ok' else 'ON' }}",
            "json_attributes_topic": topics.microphone,
        },
        "status": {
            "platform": "binary_sensor",
            "name": "Status",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
            "state_topic": topics.status,
            "payload_on": "online",
            "payload_off": "offline",
        },
    }
    if settings.arming.required:
        components["arm"] = {
            "platform": "button",
            "name": "Arm",
            "icon": "mdi:microphone",
            "command_topic": topics.arm,
            "payload_press": "{}",
            # Dated, so that a press which Home Assistant had to queue does not arm the lock later.
            "command_template": '{"time": "{{ now().isoformat() }}"}',
            "availability_topic": topics.status,
        }
    return components
