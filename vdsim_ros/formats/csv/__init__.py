"""CSV files: any table under a header, and the columns of paths and production lines."""
