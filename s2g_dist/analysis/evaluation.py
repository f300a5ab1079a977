"""Quality figures for a run."""

from s2g_dist.analysis.metrics import f1_scores, goodness_of_fit, kmeans_nmi

__all__ = ["f1_scores", "goodness_of_fit", "kmeans_nmi"]
