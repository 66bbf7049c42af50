"""File system access, the stage and task caches, leases and publishing."""
