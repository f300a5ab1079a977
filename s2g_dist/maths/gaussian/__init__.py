"""Gaussian embeddings of twin classes."""
