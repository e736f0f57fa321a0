"""Delivery of events to MQTT and webhooks, each from its own place in the log."""
