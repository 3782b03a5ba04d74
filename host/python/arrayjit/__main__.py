"""The `arrayjit` command, which hands over to the program that lies in the package."""

import os
import signal
import sys
from pathlib import Path

from . import _plugins


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if _plugins.folders:
        os.environ["ARRAYJIT_PLUGIN_PATH"] = ":".join([*_plugins.folders, os.environ.get("ARRAYJIT_PLUGIN_PATH", "")])
    os.execv(Path(__file__).parent / "bin" / "arrayjit", ["arrayjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
