"""The offline trainer. `pipeline.train` is where it starts."""
