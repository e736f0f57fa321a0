"""The figures of docs/performance.md. They need the data and models in ../shared."""
