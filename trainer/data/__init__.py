"""Where a training gets its records: the store or Parquet, read here or on Spark."""
