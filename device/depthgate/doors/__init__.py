"""The MQTT link, its messages, signed grants and door controllers."""
