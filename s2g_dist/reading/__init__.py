"""Reading edges, labels and seeds as people have them. No engine is needed."""
