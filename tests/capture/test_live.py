"""Live cameras and their faults, against a real MediaMTX."""

import base64
import hashlib
import time
from urllib.parse import quote

import av
import cv2
import pytest

from tests.rig import doorway, until
from tests.rig.footage import encode, frames, walker
from tests.rig.servers import MediaMtx, Relay, Web
from watchd.store import clips

PASSWORD = "p@ss#w/rd?%"


def state(site, camera):
    return site.status().cameras[camera].state


@pytest.mark.shared
@pytest.mark.slow
def test_the_doorway_reaches_a_subscriber(site, rtsp, tmp_path):
    site.cli("enrol", "--from", doorway.PORTRAITS)
    site.start(rtsp.url("door"))
    publisher = rtsp.publish("door", doorway.VIDEO)
    until(lambda: len(publisher.laps) > 1)
    publisher.stop()
    events = []
    with site.subscribe() as feed:
        while not events or events[-1].type != "camera.offline" or len(events) < 12:
            events.append(feed.get(30))
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    visits = [event for event in events if event.type == "visit.ended"]
    names = [event.person for event in visits if event.person]
    assert 10 <= len(visits) <= 16
    assert len(set(names)) >= 5


def test_stalls_and_silence_leave_other_cameras_alone(enrolled, rtsp, running, one_visitor):
    rtsp.publish("door", one_visitor)
    stalling, mute = running(Relay(rtsp.port)), running(Relay(rtsp.port))
    mute.budget = 1300  # the handshake, and no video
    ports = {"sound": None, "stalling": stalling.port, "mute": mute.port}
    enrolled.configure(
        cameras={name: {"url": rtsp.url("door", port)} for name, port in ports.items()}
    )
    enrolled.start()
    enrolled.await_events("camera.offline", camera="mute", timeout=10)
    until(lambda: state(enrolled, "stalling") == state(enrolled, "sound") == "online")
    stalling.stalled, mark = True, enrolled.status().seq
    enrolled.await_events("camera.offline", camera="stalling", after=mark, timeout=10)
    stalling.stalled = False
    enrolled.await_events("camera.online", camera="stalling", after=mark, timeout=10)
    enrolled.await_events("visit.identified", camera="sound", after=mark)
    assert enrolled.events("camera", "sound", after=mark) == []
    assert enrolled.events("camera.online", "mute") == []


def test_a_camera_joins_late_and_comes_back_at_another_size(enrolled, rtsp, one_visitor, tmp_path):
    large = encode(tmp_path / "large.mp4", frames([walker()], 6), size=(960, 540))
    zone = {"points": [[0.1, 0], [0.5, 0], [0.5, 0.9], [0.1, 0.9]]}
    enrolled.configure(cameras={"door": {"url": rtsp.url("door"), "zones": {"mat": zone}}})
    enrolled.start()
    assert enrolled.await_events("camera.offline")[0].detail == "no stream at that path"
    rtsp.publish("door", one_visitor)
    enrolled.await_events("visit.identified")
    rtsp.stop()
    enrolled.await_events("camera.offline", 2)
    assert len(enrolled.events("visit.ended")) == 1
    rtsp.start()
    rtsp.publish("door", large)
    enrolled.await_events("camera.online", 2, timeout=5)
    assert enrolled.await_events("visit.identified", 2)[1].zone == "mat"
    until(lambda: enrolled.status().cameras["door"].size == (960, 540))


def test_mjpeg_that_changes_size_in_the_stream(enrolled, running):
    walk = list(frames([walker(end=5)], 6))

    def stream(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
        request.end_headers()
        for index, image in enumerate(walk + walk[-1:] * 500):
            jpeg = cv2.imencode(".jpg", image if index < 70 else cv2.resize(image, (960, 540)))[1]
            head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
            time.sleep(0.04)

    enrolled.start(running(Web(stream)).url + "/video")
    (visit,) = enrolled.await_events("visit.ended")
    assert visit.person == "Eileen"
    assert enrolled.status().cameras["127.0.0.1"].size == (960, 540)


@pytest.mark.slow
def test_two_hundred_restarts_leak_nothing(site, rtsp, running, tmp_path):
    rtsp.publish("door", encode(tmp_path / "keys.mp4", frames([], 1), g="1"))
    relay = running(Relay(rtsp.port))
    site.configure(cameras={f"c{n}": {"url": rtsp.url("door", relay.port)} for n in range(10)})
    capture = site.start().processes()["capture"]

    def after(rounds):
        for _ in range(rounds):
            until(lambda: all(c.state == "online" for c in site.status().cameras.values()))
            relay.cut()
            until(
                lambda: all(c.state == "offline" for c in site.status().cameras.values()),
                pause=0.01,
            )
        until(lambda: all(c.state == "online" for c in site.status().cameras.values()))
        return capture.num_threads(), capture.num_fds(), capture.memory_info().rss

    before, later = after(4), after(20)
    assert later[:2] == before[:2]
    assert later[2] < 1.04 * before[2]


@pytest.mark.program("mediamtx")
@pytest.mark.slow
def test_passwords_connect_and_show_nowhere(site, tmp_path, running, empty_hall):
    # MediaMTX takes only some characters in plain text, and any as a hash.
    digest = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
    server = running(MediaMtx(tmp_path, ("viewer", f"sha256:{digest}")))
    server.publish("door", empty_hall)
    watched = running(Relay(server.port))
    url, encoded = server.url("door"), quote(PASSWORD, safe="")
    (site.config.parent / "secret").write_text(PASSWORD + "\r\n")
    cameras = {
        "field": {"url": url, "username": "viewer", "password": PASSWORD},
        "file": {"url": url, "username": "viewer", "password_file": "secret"},
        "encoded": {"url": url.replace("//", f"//viewer:{encoded}@")},
        "typed": {"url": url.replace("//", f"//viewer:{PASSWORD}@")},
        "wrong": {"url": server.url("door", watched.port), "username": "x", "password": PASSWORD},
        "scheme": {"url": url.replace("rtsp://", f"http://viewer:{encoded}@")},
    }
    site.configure(cameras=cameras)
    site.start("--debug", "--json")
    site.await_events("camera.online", 4)
    assert (
        site.await_events("camera.offline", camera="wrong")[0].detail
        == "wrong username or password"
    )
    assert site.await_events("camera.offline", camera="scheme")[0].detail
    tries = watched.connections
    time.sleep(3)
    assert watched.connections == tries
    shown = site.cli("status").stdout + site.cli("doctor", status=1).stdout + str(site.heard())
    site.stop()
    site.start(cameras["encoded"]["url"], "--debug")
    site.await_events("camera.online", camera="127.0.0.1")
    for process in site.processes().values():
        shown += str(process.cmdline()) + str(process.environ())
    shown += site.log.read_text() + site.stored_bytes().decode("latin-1")
    for secret in (PASSWORD, encoded, base64.b64encode(f"viewer:{PASSWORD}".encode()).decode()):
        assert secret not in shown


def test_lost_packets_make_no_visitor(enrolled, rtsp, tmp_path):
    hevc = encode(tmp_path / "hevc.mp4", frames([walker()], 8), "libx265")
    enrolled.start(rtsp.url("door"))
    rtsp.publish("door", hevc, drop=lambda index, packet: index in (40, 41, 100, 125, 150))
    enrolled.await_events("visit.ended")
    enrolled.stop()
    assert [visit.person for visit in enrolled.events("visit.ended")] == ["Eileen"]


@pytest.mark.slow
def test_a_substream_of_another_delay_and_aspect(enrolled, rtsp, tmp_path):
    walk = list(frames([walker(start=5, end=8)], 13))
    large = encode(tmp_path / "large.mp4", walk, size=(1280, 720), g="50")
    small = encode(tmp_path / "small.mp4", walk[20:] + walk[:20], size=(352, 288))
    camera = {"url": rtsp.url("large"), "substream": rtsp.url("small")}
    enrolled.configure(cameras={"door": camera})
    enrolled.start()
    rtsp.publish("large", large)
    substream = rtsp.publish("small", small)
    (visit,) = enrolled.await_events("visit.ended")
    assert visit.person == "Eileen"
    assert visit.box[2] > 100
    assert enrolled.events("motion") == []
    with (
        enrolled.store() as store,
        av.open(str(until(lambda: clips.covering(store, visit.visit)))) as clip,
    ):
        pictures = [(picture.width, picture.time) for picture in clip.decode(video=0)]
    assert {width for width, _ in pictures} == {1280}
    assert 8 < pictures[-1][1] - pictures[0][1] < 13
    substream.stop()
    until(lambda: enrolled.status().cameras["door"].substream)
    enrolled.await_events("visit.identified", 2)


@pytest.mark.slow
def test_overload_drops_frames_fairly_and_says_so(enrolled, rtsp, tmp_path):
    busy = encode(tmp_path / "busy.mp4", frames([walker(start=0, end=2)], 2), size=(2560, 1440))
    rtsp.publish("door", busy)
    enrolled.configure(
        cameras={f"c{n}": {"url": rtsp.url("door"), "min_face": 20} for n in range(12)}
    )
    enrolled.start(wrapper=("taskset", "-c", "0", "nice"))
    until(lambda: "overload" in enrolled.status().degraded, 60)
    before = enrolled.status().cameras
    time.sleep(10)
    after = enrolled.status().cameras
    assert all(after[name].scanned > before[name].scanned for name in before)
    assert sum(after[name].dropped - before[name].dropped for name in before) > 0


def test_an_absent_device_is_reported(site):
    site.start("/dev/video-absent")
    assert "no such file" in site.await_events("camera.offline")[0].detail
