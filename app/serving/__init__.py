"""A worker's state and logic, between the HTTP routes and the ranking pipeline."""
