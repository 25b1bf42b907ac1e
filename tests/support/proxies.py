"""Loopback servers that stand between a client and the test's control plane, and reach only it."""

import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""


@contextlib.contextmanager
def _serving(handler, pem_file=None):
    with _Server(("127.0.0.1", 0), handler) as server:
        if pem_file:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem_file)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.address = f"127.0.0.1:{server.server_address[1]}"
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None, cut=0):
        """`cut` leaves that many bytes unsent and hangs up."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: len(data) - cut])
        self.close_connection = bool(cut)

    def hang_up(self):
        self.close_connection = True


def http(answer, pem_file=None):
    """Calls `answer(request)`, a `_Handler` with a `.body`. `.seen` has the paths asked for."""

    def handle(request):
        request.body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        request.server.seen.append(request.path)
        answer(request)

    methods = {f"do_{method}": handle for method in ("GET", "POST", "PUT", "PATCH", "DELETE")}
    return _serving(type("Handler", (_Handler,), methods), pem_file)


def connect_tunnel(plane):
    """An HTTP proxy. `.seen` has the address asked for and the Proxy-Authorization header."""

    class Tunnel(_Handler):
        def do_CONNECT(self):
            self.server.seen.append((self.path, self.headers["Proxy-Authorization"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self.hang_up()
            _splice(self.connection, plane)

    return _serving(Tunnel)


def socks_tunnel(plane):
    """A SOCKS5 proxy that wants a password. `.seen` has the host name, user and password."""

    class Tunnel(socketserver.StreamRequestHandler):
        def counted(self, skip=0):
            return self.rfile.read(self.rfile.read(skip + 1)[-1])

        def handle(self):
            self.counted(skip=1)
            self.wfile.write(b"\x05\x02")
            user, password = self.counted(skip=1), self.counted()
            self.wfile.write(b"\x01\x00")
            self.server.seen.append((self.counted(skip=4), user, password))
            self.rfile.read(2)
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            _splice(self.connection, plane)

    return _serving(Tunnel)


def _splice(client, plane):
    with socket.create_connection(("127.0.0.1", urlsplit(plane.url).port)) as server:
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (server if source is client else client).sendall(data)
