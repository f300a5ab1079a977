"""The stages that compute. Each cuts its work into blocks for whichever engine it is given."""
