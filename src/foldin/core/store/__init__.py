"""Storage: the store interface, its SQLite and Redis backends, the replica and the writer."""
