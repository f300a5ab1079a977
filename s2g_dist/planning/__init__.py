"""What a run will do and need, known once the graph is read."""
