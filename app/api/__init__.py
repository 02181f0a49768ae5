"""The HTTP layer: routes, authentication, request parsing and error replies."""
