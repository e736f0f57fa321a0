"""What a capture process holds for the recogniser, in memory and on a node's disk."""

import pytest

from tests.rig.clocks import Machine
from watchd import clock
from watchd.capture import backlog as module
from watchd.capture.backlog import Backlog
from watchd.capture.spool import Spool
from watchd.events import new_visit_id
from watchd.messages import ClipPart, Departure, Envelope


def departure(size=0):
    return Departure(camera="door", time=clock.uptime(), track=new_visit_id(), snapshot=bytes(size))


def messages(backlog):
    return [Envelope.model_validate_json(body).message for body in backlog.bodies(0, 10**6)]


def restarted(spool, folder):
    spool.close()
    return Backlog(spool := Spool(folder)), spool


def test_only_what_is_unacknowledged_comes_back_and_damage_costs_one_message(tmp_path, caplog):
    backlog, sent = Backlog(spool := Spool(tmp_path / "spool")), [departure() for _ in range(5)]
    for message in sent:
        backlog.add(message)
    spool.flush(everything=True)
    backlog.acknowledge(2)
    sorted(tmp_path.glob("spool/0*"))[1].write_text('{"boot"')
    backlog, _ = restarted(spool, tmp_path / "spool")
    assert messages(backlog) == [sent[2], sent[4]]
    assert "is damaged" in caplog.text
    backlog.acknowledge(2)
    assert list(tmp_path.glob("spool/*")) == []


@pytest.mark.parametrize(("error", "age"), [(0, 1020), (-1.7e9, 20)])
def test_a_backlog_keeps_its_times_over_a_reboot(tmp_path, monkeypatch, error, age):
    machine, backlog = Machine(monkeypatch), Backlog(spool := Spool(tmp_path / "spool"))
    backlog.add(departure())
    machine.wait(7)
    backlog.add(departure())
    spool.flush(everything=True)
    machine.reboot(off_for=1020)
    machine.error = error
    ages = [clock.uptime() - m.time for m in messages(restarted(spool, tmp_path / "spool")[0])]
    assert ages == pytest.approx([age + 7, age])


def test_the_disk_is_bounded_and_an_overflow_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_MOST_BYTES", 100_000)
    backlog = Backlog(spool := Spool(tmp_path / "spool"))
    for _ in range(3):
        for _ in range(50):
            backlog.add(departure(5000))
        assert "overflowed" in backlog.trouble
        backlog, spool = restarted(spool, tmp_path / "spool")
    assert 90_000 < sum(path.stat().st_size for path in tmp_path.glob("spool/*")) < 120_000


def test_a_second_node_in_one_folder_runs_and_says_what_it_risks(tmp_path):
    first = Spool(tmp_path / "spool")
    backlog = Backlog(Spool(tmp_path / "spool"))
    backlog.add(departure())
    assert (first.trouble, len(backlog)) == (None, 1)
    assert "another node" in backlog.trouble


def test_a_clip_starts_again_for_a_new_recogniser():
    backlog, video, received = Backlog(Spool()), bytes(range(256)) * 1200, []
    backlog.add(ClipPart(camera="door", time=0, ended=1, offset=0, total=len(video), data=video))
    while backlog.clips:
        received += messages(backlog)
        if len(received) == 2:
            backlog.restart_clip()
        backlog.acknowledge(len(received))
    assert [part.offset >> 17 for part in received] == [0, 1, 0, 1, 2]
    assert b"".join(part.data for part in received[2:]) == video
