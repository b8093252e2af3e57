"""Persistent storage in the workspace: the catalog, stored tables, backups and the YAML log."""
