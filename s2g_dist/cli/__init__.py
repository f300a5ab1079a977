"""The s2g command."""

from s2g_dist.cli.entry import main, run_job

__all__ = ["main", "run_job"]
