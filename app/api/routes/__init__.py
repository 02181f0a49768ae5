"""The routes, by subject. An endpoint's docstring is its description in the OpenAPI document."""
