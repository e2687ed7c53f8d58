"""MQTT: the lock's link, the reference subscriber and Home Assistant discovery."""
