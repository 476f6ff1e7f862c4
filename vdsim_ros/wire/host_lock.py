"""Named locks among the processes of one Linux host."""

import errno
import socket


def host_lock(name: str) -> socket.socket | None:
    """An abstract socket, which ends with its process however that dies. None if it is taken."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0{name}")
    except OSError as error:
        lock.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return None
    return lock
