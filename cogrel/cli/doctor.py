"""`cogrel doctor`."""

import click


def _cairo() -> str:
    from cogrel.stimuli.rendering.cairo import cairo

    return cairo().cairo_version_string()


def _shapely() -> str:
    import shapely

    return f"{shapely.__version__} on GEOS {shapely.geos_version_string}"


def _torch() -> str:
    import torch

    from cogrel.training.device import choose_device, describe_device

    return f"{torch.__version__}; --device auto uses {describe_device(choose_device('auto'))}"


def _torchvision() -> str:
    try:
        import torchvision
    except RuntimeError as error:
        raise RuntimeError(f"{error}. Reinstall torch and torchvision together, from one index.") from None
    return torchvision.__version__


def _mitsuba() -> str:
    from importlib.util import find_spec

    from cogrel.stimuli.rendering.path_tracing import mitsuba

    if find_spec("mitsuba") is None:
        return "not installed. Only tasks with a camera need it: pip install '.[3d]' in cogrel's folder"
    return mitsuba().__version__


def _cache() -> str:
    import shutil
    import tempfile

    from cogrel._support.cache_folder import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(
            f"{folder} cannot be written ({error.strerror}). Set COGREL_CACHE to another folder."
        ) from None
    return f"{folder}, {shutil.disk_usage(folder).free / 1e9:.0f} GB free"


@click.command("doctor", short_help="Check the installation, and say how to mend it.")
def command() -> None:
    """Check the libraries that cogrel needs, and the folder in which it keeps stimuli.

    Each check prints `ok`, or `FAILED` with advice. The exit status is 2 if any check fails. On a cluster's
    compute node, Cairo and the cache may fail without harm to a study that you have prepared with
    `cogrel evaluate --prepare`.
    """
    checks = {
        "Cairo": _cairo,
        "Shapely": _shapely,
        "torch": _torch,
        "torchvision": _torchvision,
        "Mitsuba": _mitsuba,
        "cache": _cache,
    }
    healthy = True
    for name, check in checks.items():
        try:
            click.echo(f"ok      {name}: {check()}")
        except Exception as error:  # A broken installation can raise anything.
            click.echo(f"FAILED  {name}: {error}")
            healthy = False
    if not healthy:
        raise click.exceptions.Exit(2)
