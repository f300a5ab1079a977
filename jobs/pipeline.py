"""A whole run under one spark-submit. It takes the arguments of s2g run."""

from s2g_dist.cli import run_job

if __name__ == "__main__":
    run_job()
