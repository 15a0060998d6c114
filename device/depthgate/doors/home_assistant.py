"""The discovery message that makes the kiosk a device in Home Assistant. It has no way to open the door."""

import json
from importlib.metadata import version

from depthgate.doors.topics import Topics


def discovery(prefix: str, topics: Topics) -> tuple[str, str]:
    """The topic and the payload. Entities read the ordinary topics through templates."""
    device_id = f"depthgate_{topics.kiosk_id}"
    while_online = {
        "availability_topic": topics.status,
        "availability_template": "{{ 'offline' if value_json.state == 'offline' else 'online' }}",
    }
    components: dict[str, dict[str, object]] = {
        "status": {
            "platform": "sensor",
            "name": "Status",
            "device_class": "enum",
            "options": ["ready", "degraded", "offline"],
            "state_topic": topics.status,
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": topics.status,
            "json_attributes_template": "{{ {'source': value_json.source, 'problems': value_json.problems}"
            " | to_json }}",
        },
        "sensor": {
            "platform": "binary_sensor",
            "name": "Depth sensor",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": topics.status,
            "value_template": "{{ 'OFF' if value_json.sensor_ok else 'ON' }}",
            **while_online,
        },
        "access": {
            "platform": "event",
            "name": "Access",
            "event_types": ["granted", "denied"],
            "state_topic": topics.result,
            "value_template": "{{ dict(value_json, event_type='granted' if value_json.granted else 'denied')"
            " | to_json }}",
        },
        "alert": {
            "platform": "event",
            "name": "Door alert",
            "event_types": ["door_unconfirmed"],
            "state_topic": topics.alert,
            "value_template": "{{ dict(value_json, event_type=value_json.event) | to_json }}",
        },
    }
    software = {"sw_version": version("depthgate")}
    message = {
        "device": {"identifiers": [device_id], "name": topics.kiosk_id, "model": "depthgate", **software},
        "origin": {"name": "depthgate", **software},
        "components": {
            name: {"unique_id": f"{device_id}_{name}", **component} for name, component in components.items()
        },
    }
    return f"{prefix}/device/{device_id}/config", json.dumps(message)
