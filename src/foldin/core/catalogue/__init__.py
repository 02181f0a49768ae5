"""The items: their ids and attributes, filters, and search by title."""
