"""report.html: one offline page about a run."""

from s2g_dist.report.page import render_report

__all__ = ["render_report"]
