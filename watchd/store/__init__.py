"""One SQLite file: people, their crops, events, visits and pictures."""
