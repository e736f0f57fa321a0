"""Builds the shipped models. The daemon never imports this package."""
