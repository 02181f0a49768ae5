"""Records, histories and attributes, and the rules that make them valid."""
