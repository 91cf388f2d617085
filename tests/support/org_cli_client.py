"""The tests' `sf`. It hands a command to the CLI that org_cli_server.cjs keeps loaded, or else starts the CLI anew.

Usage: python org_cli_client.py REAL_SF SOCKET ARGUMENT...
"""

import json
import os
import socket
import sys


def ask_server(socket_path, arguments):
    """None where the server is not running, or will not take the command."""
    request = {"arguments": arguments, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(socket_path)
        except OSError:
            return None
        connection.sendall(json.dumps(request).encode() + b"\n")
        # A server that dies now may have run the command, so that is an error and no reason to run it again.
        return json.load(connection.makefile("rb"))


def main(real_sf, socket_path, *arguments):
    reply = None
    if "--json" in arguments and not os.environ.get("FRESH_SF"):
        reply = ask_server(socket_path, arguments)
    if reply is None:
        os.execv(real_sf, [real_sf, *arguments])
    sys.stdout.buffer.write(reply["stdout"].encode())
    sys.stderr.buffer.write(reply["stderr"].encode())
    sys.exit(reply["status"])


if __name__ == "__main__":
    main(*sys.argv[1:])
