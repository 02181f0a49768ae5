"""The routes, by subject. Each parses, makes one call to the service, and returns."""
