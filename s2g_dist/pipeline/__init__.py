"""The stages in order, on the engines they need, skipping what is committed."""

from s2g_dist.pipeline.request import Request
from s2g_dist.pipeline.runner import execute, run_in_process

__all__ = ["Request", "execute", "run_in_process"]
