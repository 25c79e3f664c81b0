"""The `arrowwood` command."""

import signal
import sys

from arrowwood import _native


def main() -> None:
    """Run the command line with this process's arguments, and exit."""
    # Python's own handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.command(["arrowwood", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
