"""A Ray cluster: the caller's, a named one, or one on this machine's loopback interface."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from s2g_dist.errors import InputError, RunError, require_extra
from s2g_dist.on_ray.janitor import descendants, janitor
from s2g_dist.settings import RaySettings
from s2g_dist.signals import own_signal_handlers

if TYPE_CHECKING:
    from s2g_dist.on_ray.server import RayServer

# Only blocks in flight pass through the object store. Ray's default takes 30% of the machine.
_OBJECT_STORE_BYTES_PER_CORE = 384 * 2**20


def check_ray() -> None:
    require_extra("ray", "ray", "Training")


@contextmanager
def loopback_environment() -> Iterator[None]:
    """Without this, Ray listens on outside interfaces and probes DNS and cloud metadata addresses.

    Only a ray_bootstrap_config.yaml in HOME skips the probes, so Ray's daemons get a HOME of their own.
    """
    # Ray's socket paths must stay short, which the system's temporary folder may not be.
    parent = None if len(tempfile.gettempdir()) < 16 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="s2g", dir=parent, ignore_cleanup_errors=True) as private:
        Path(private, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {
            "HOME": private,
            "S2G_USER_HOME": str(Path.home()),
            "RAY_TMPDIR": private,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
        }
        with patch.dict(os.environ, environment):
            from ray._private import ray_constants

            # Ray reads the variable once, on import, which the caller may have done already.
            with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
                yield


def restore_home() -> None:
    """The driver and the actors need the user's own HOME, for credentials and compiled kernels."""
    if home := os.environ.get("S2G_USER_HOME"):
        os.environ["HOME"] = home


@contextmanager
def ray_server(settings: RaySettings) -> Iterator["RayServer"]:
    """A live connection is used and left as it is. One made here is closed here."""
    check_ray()
    with ExitStack() as stack:
        _connect(settings, stack)
        from s2g_dist.on_ray.server import RayServer

        server = RayServer(settings)
        stack.callback(server.close)
        yield server


def _connect(settings: RaySettings, stack: ExitStack) -> None:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        live = sys.modules["ray"].get_runtime_context().gcs_address
        if settings.address not in (None, "auto", live):
            raise InputError(
                f"ray.address is {settings.address}, but this process is connected to {live}.\n"
                "Unset ray.address, or call ray.shutdown() first."
            )
        return
    address = settings.address or os.environ.get("RAY_ADDRESS") or "local"
    options: dict[str, Any] = {}
    if address == "local":
        stack.enter_context(loopback_environment())
        store = min(_OBJECT_STORE_BYTES_PER_CORE * (os.cpu_count() or 1), 8 * 2**30)
        options = {"num_gpus": 0, "include_dashboard": False, "object_store_memory": store}
    import ray

    others = descendants()
    stack.callback(ray.shutdown)
    try:
        with own_signal_handlers():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except ConnectionError as error:
        raise RunError(f"Cannot reach Ray at {address}: {error}\nCheck ray.address and the cluster.") from error
    restore_home()
    if address == "local":
        stack.enter_context(janitor(descendants() - others))
