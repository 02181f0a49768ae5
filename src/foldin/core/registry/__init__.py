"""Model versions: publishing them to the store, choosing which serve, and loading them."""
