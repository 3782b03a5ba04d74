"""Plugins that pip installed. Each entry point of the group names a package whose folder is read as a `plugins.d`."""

import os
import warnings
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from . import _core

GROUP = "arrayjit.plugins"


def _folders_of(entry: EntryPoint) -> list[str]:
    # A namespace package would also take in a folder of its name in the working directory.
    if entry.dist is not None and (own := Path(str(entry.dist.locate_file(entry.value.replace(".", "/"))))).is_dir():
        return [str(own)]
    spec = find_spec(entry.value)  # An editable install is elsewhere. This runs none of the package's code.
    if spec is None or spec.submodule_search_locations is None:
        raise ImportError("there is no package of that name")
    return list(spec.submodule_search_locations)


def _find_folders() -> Iterator[str]:
    """Another package's fault, of whatever kind, must not keep this one from being imported."""
    try:
        entries = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
    except Exception as error:
        warnings.warn(f"arrayjit cannot read the installed packages' entry points: {error!r}", stacklevel=1)
        return
    for entry in entries:
        try:
            yield from _folders_of(entry)
        except Exception as error:
            warnings.warn(f"ignoring '{entry.name} = {entry.value}' in {GROUP}: {error}", stacklevel=1)


folders = list(dict.fromkeys(_find_folders()))
_core.set_packaged_plugins([os.fsencode(folder) for folder in folders])
