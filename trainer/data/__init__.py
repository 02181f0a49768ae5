"""What a training reads: partitioned data sets, and the sources that they come from."""
