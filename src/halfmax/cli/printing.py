"""Printing results for a reader who may stop reading, and remarks beside them."""

import errno
import os
import sys

from halfmax.errors import printable


def show(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        # Windows calls a closed pipe an invalid argument.
        if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:
            raise
        # The reader has seen enough, as `head` does. The result folder is still wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(*lines: str) -> None:
    """On standard error. A name from a file must not command the terminal."""
    for line in lines:
        print(printable(line), file=sys.stderr)
