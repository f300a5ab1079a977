"""What is made from the embeddings: roles, drift, searches and quality figures."""
