"""Setting watchd up as a system service, and checking the setup."""
