"""MediaMTX, cameras that publish to it, a TCP relay for faults, and plain HTTP servers."""

import json
import select
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av

from . import free_port, listening, until


class Program:
    """A server that can be stopped and started again on its port."""

    def __init__(self, command, port, folder):
        self._command, self.port, self._folder = command, port, folder
        self.start()

    def start(self):
        with (self._folder / f"server-{self.port}.log").open("a") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, stdout=log, stderr=log
            )
        until(lambda: listening(self.port))

    def stop(self):
        self._process.terminate()
        self._process.wait()


class Publisher(threading.Thread):
    """Sends files at their own pace, one after another and over and over, without encoding."""

    def __init__(self, url, files, skip=0, drop=lambda index, packet: False):
        super().__init__(daemon=True)
        self._url, self._files, self._skip, self._drop = url, files, skip, drop
        self.stopping, self.laps = threading.Event(), []  # when each lap's first frame was due
        self.start()

    def run(self):
        with (
            suppress(av.FFmpegError),
            av.open(self._url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out,
        ):
            with av.open(str(self._files[0])) as first:
                stream = out.add_stream_from_template(first.streams.video[0])
            began, elapsed = time.time() - self._skip, 0
            while True:
                self.laps.append(began + elapsed)
                for path in self._files:
                    with av.open(str(path)) as file:
                        if not self._send(file, out, stream, began, elapsed):
                            return
                        elapsed += file.streams.video[0].frames / file.streams.video[0].average_rate

    def _send(self, file, out, stream, began, elapsed):
        for index, packet in enumerate(file.demux(video=0)):
            if packet.size:
                shift = round(elapsed / packet.time_base)
                packet.pts, packet.dts, packet.stream = (
                    packet.pts + shift,
                    packet.dts + shift,
                    stream,
                )
                due = float(packet.dts * packet.time_base)
                if self.stopping.wait(max(0, began + due - time.time())):
                    return False
                if due >= self._skip - 1 and not self._drop(index, packet):
                    out.mux(packet)
        return True

    def stop(self):
        self.stopping.set()
        self.join(5)


class MediaMtx(Program):
    def __init__(self, folder, login=None):
        port, self.publishers = free_port(), []
        reader = {"user": login[0], "pass": login[1]} if login else {"user": "any"}
        settings = {
            "logLevel": "warn",
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "writeQueueSize": 4096,
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": None},
        }
        (folder / f"mediamtx-{port}.yml").write_text(json.dumps(settings))
        super().__init__(["mediamtx", f"mediamtx-{port}.yml"], port, folder)

    def url(self, path, port=None):
        return f"rtsp://127.0.0.1:{port or self.port}/{path}"

    def publish(self, path, *files, **options):
        self.publishers.append(Publisher(self.url(path), files, **options))
        return self.publishers[-1]

    def stop(self):
        for publisher in self.publishers:
            publisher.stopping.set()
        super().stop()


class Relay:
    """Passes TCP on. It can hold the server's bytes back, or cut every connection."""

    def __init__(self, target):
        self.port, self._target = free_port(), target
        self.stalled, self.budget = False, float("inf")  # bytes from the server, each connection
        self.connections, self._cuts = 0, 0
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._pass, args=[client], daemon=True).start()

    def _pass(self, client):
        cuts, passed = self._cuts, 0
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._target)) as server,
        ):
            while cuts == self._cuts:
                for side in select.select([client, server], [], [], 0.02)[0]:
                    if not (data := side.recv(1 << 16)):
                        return
                    passed += len(data) * (side is server)
                    if side is client:
                        server.sendall(data)
                    elif not self.stalled and passed <= self.budget:
                        client.sendall(data)

    def cut(self):
        self._cuts += 1

    def stop(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Web:
    """Calls `answer(request)` for every request; it returns a status and a body, or writes."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                with suppress(OSError):
                    if reply := answer(self):
                        self.send_response(reply[0])
                        self.send_header("Content-Length", str(len(reply[1])))
                        self.end_headers()
                        self.wfile.write(reply[1])

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
