"""The web console: static files that call the same API as any other program."""
