"""A link to the broker that can be cut: a TCP relay on loopback."""

import socket
import threading
from contextlib import suppress


class Cable:
    """While cut it takes no new connection, and holds what is sent. Like TCP, it then delivers it all."""

    def __init__(self, broker_port):
        self._broker = ("127.0.0.1", broker_port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._whole = threading.Event()
        self.cut, self.mend = self._whole.clear, self._whole.set
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            threading.Thread(target=self._join, args=self._server.accept()[:1], daemon=True).start()

    def _join(self, near):
        with near, suppress(OSError):
            if self._whole.is_set():
                with socket.create_connection(self._broker) as far:
                    back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
                    back.start()
                    self._carry(near, far)
                    back.join()

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self._whole.wait()
                sink.sendall(data)
        self._whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
