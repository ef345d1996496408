"""A TCP proxy on loopback, which can be slow and can fail as a network does."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    delay = 0
    """Seconds that each answer is held."""
    down_until = 0

    def on_request(self, data):
        """Returns what to send on, and whether its answer is to be lost."""
        return data, False


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        if time.monotonic() < self.server.down_until:
            return
        self.lose_answer = False
        with socket.create_connection(("127.0.0.1", self.server.target)) as server, suppress(OSError):
            threading.Thread(target=self.answer, args=[server], daemon=True).start()
            while data := self.request.recv(65536):
                data, self.lose_answer = self.server.on_request(data)
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def answer(self, server):
        with suppress(OSError):
            while (data := server.recv(65536)) and not self.lose_answer:
                time.sleep(self.server.delay)
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxied(port, tls=None):
    with Proxy(("127.0.0.1", 0), _Handler) as proxy:
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True) if tls else proxy.socket
        proxy.target, proxy.port = port, proxy.server_address[1]
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
