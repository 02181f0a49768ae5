"""What foldin's parts are worth, measured in one process on the code that serves."""
