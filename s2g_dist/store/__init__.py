"""The run folder: files, table schemas, manifest and lease."""
