"""Community detection and the comparison of partitions."""
