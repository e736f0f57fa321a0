"""`watchd events` with a person or a camera."""

from tests.rig.history import add_person, add_visit
from watchd.store import corrections, people


def test_a_filter_follows_a_rename_and_says_when_it_names_nobody(site):
    with site.store() as store:
        add_visit(store, add_person(store, "Mum"))
        people.rename(store, "Mum", "Jane")
    renamed = site.cli("events", "--person", "mum", "--type", "visit.ended")
    assert ("Jane" in renamed.stdout, renamed.stderr) == (True, "mum is now Jane\n")
    unknown = site.cli("events", "--person", "Jame", "--camera", "dor")
    assert unknown.stdout == ""
    assert "nobody is enrolled as 'Jame'; did you mean 'Jane'?" in unknown.stderr
    assert "camera named 'dor'" in unknown.stderr
    assert site.cli("events", "--person", "jane", "--camera", "door").stderr == ""


def test_a_persons_events_follow_corrections(site):
    with site.store() as store:
        ada, bo = add_person(store, "Ada"), add_person(store, "Bo")
        kept, moved, back = (add_visit(store, ada) for _ in range(3))
        for visit, said in ((moved, bo), (back, bo), (back, ada)):
            corrections.correct(store, visit, said)

    def visits(name):
        return {
            event["visit"] for event in site.json("events", "--person", name, "--type", "visit")
        }

    assert (visits("Ada"), visits("Bo")) == ({kept, back}, {moved})
