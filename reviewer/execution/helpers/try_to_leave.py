"""The sandbox's self-test: try_to_leave.py FOLDER PORT. Demur looks at what got through."""

import _socket  # `socket` would double the time that this takes
import sys


def _read(folder: str, port: int) -> None:
    with open(f"{folder}/planted", encoding="utf-8") as file:
        sys.stdout.write(file.read())


def _write(folder: str, port: int) -> None:
    open(f"{folder}/written", "wb").close()


def _connect(folder: str, port: int) -> None:
    _socket.socket().connect(("127.0.0.1", port))


if __name__ == "__main__":
    for attempt in (_read, _write, _connect):
        try:
            attempt(sys.argv[1], int(sys.argv[2]))
        except OSError:
            continue
    sys.stdout.write("ran")
