"""A user's word on a visit stands, and an error changes nothing."""

from functools import cache

import cv2
import pytest

from tests.rig.footage import COLLINS, HOPPER
from tests.rig.history import add_visit
from watchd.config import Recognition
from watchd.enrolment.enroller import Enroller
from watchd.enrolment.face_search import FaceSearch
from watchd.enrolment.portraits import PortraitFinder
from watchd.enrolment.sources import enrol_person
from watchd.errors import WatchdError
from watchd.store import forgetting, people, visits


def forget(store, name):
    search = FaceSearch(Recognition(describer="builtin"))
    forgetting.forget(store, people.require(store, name), search)


@cache
def face_of(photo):
    crop = PortraitFinder().from_photo(photo.read_bytes(), "").crop
    return cv2.imencode(".jpg", crop)[1].tobytes()


def visit_of(store, photo, name=None):
    return add_visit(store, name and people.find(store, name), pictures={"face": face_of(photo)})


def enroller(store):
    return Enroller(store, Recognition(describer="builtin"))


def gallery(store):
    return {person.name: person.photos for person in people.everyone(store)}


def named(store, visit):
    query = "SELECT name FROM visits JOIN people ON people.id = person_id WHERE visits.id = ?"
    return store.value(query, visit)


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize(("name", "left"), [("Grace", {"Grace": 1}), (None, {})])
def test_a_name_given_by_mistake_goes_and_nothing_is_erased(store, name, left, expired):
    visit = visit_of(store, HOPPER)
    enroller(store).correct(visit, "Garce")
    later = visit_of(store, HOPPER, "Garce")
    if expired:
        store.rows("DELETE FROM pictures WHERE visit = ?", visit)
    enroller(store).correct(visit, name)
    assert (gallery(store), named(store, visit), named(store, later)) == (left, name, None)
    assert visits.picture(store, later, "face")
    assert expired or visits.picture(store, visit, "face")
    assert not store.value("SELECT count(*) FROM visits WHERE erased")


def test_someone_enrolled_from_a_photo_outlasts_their_last_visit(store):
    enrol_person(enroller(store), "Grace", [str(HOPPER)], {})
    enroller(store).correct(visit := visit_of(store, HOPPER), "Grace")
    people.remove_photo(store, "Grace", 1)
    enroller(store).correct(visit, None)
    assert gallery(store) == {"Grace": 0}


def test_a_look_alike_gets_the_visit_and_keeps_it(store):
    enrol_person(enroller(store), "Eileen", [str(COLLINS)], {})
    enroller(store).correct(visit := visit_of(store, COLLINS), "Eileen")
    (refusal,) = enroller(store).correct(visit, "Twin").rejected
    assert "looks like Eileen" in refusal.reason
    assert gallery(store) == {"Eileen": 1, "Twin": 0}
    forget(store, "Eileen")
    assert named(store, visit) == "Twin"


def test_an_error_changes_nothing(store, monkeypatch):
    enroller(store).correct(visit := visit_of(store, HOPPER), "Grace")
    enroller(store).correct(forgotten := add_visit(store, camera="gate"), "Ada")
    forget(store, "Ada")
    before = list(store.sql.iterdump())

    def disk_is_full(*_):
        raise WatchdError("full")

    monkeypatch.setattr(people, "save_descriptor", disk_is_full)
    for which, name, cause in (
        (visit, " ", "can't be empty"),
        (visit, "Other", "full"),
        (forgotten, "Other", "was forgotten"),
        (forgotten, None, "was forgotten"),
    ):
        with pytest.raises(WatchdError, match=cause):
            enroller(store).correct(which, name)
        assert list(store.sql.iterdump()) == before


def test_a_visit_with_no_face_takes_a_new_name(site):
    with site.store() as store:
        visit = add_visit(store)
    assert "no picture of its face" in site.cli("enrol", "Ada", "--visit", visit).stderr
    assert site.events("visit.corrected")[0].person == "Ada"
    assert site.cli("people").stdout == "Ada  (0 photos)\n"
    assert "1 photo added" in site.cli("enrol", "Ada", COLLINS).stdout
