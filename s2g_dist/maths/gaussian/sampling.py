def positives_for(classes: int, positives: int) -> int:
    """More than a quarter of all classes would make most negatives positives too."""
    return max(1, min(positives, classes // 4))
