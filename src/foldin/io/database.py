"""The connection to DuckDB, which parses the files."""

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing and leaves nothing on disk."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database
