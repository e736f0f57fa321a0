"""The real daemon on a rendered clip."""
