"""The ZeroMQ feed: the server in the recogniser, and its clients."""
