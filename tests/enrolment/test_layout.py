"""Who is who in a tree of files, with made-up faces."""

import random
import zlib

import numpy as np
import pytest

from watchd.enrolment.candidates import Ambiguous
from watchd.enrolment.labels import kind_of, split_marks
from watchd.enrolment.layout import find_people
from watchd.enrolment.readings import Reading, Sample
from watchd.recognition.background import Background, shipped, unit

CALIBRATIONS = {name: Background.load(shipped(name)).calibration for name in ("sface", "builtin")}
USUAL_SIMILARITY = {"sface": 0.67, "builtin": 0.2}  # between two photos of one person


def direction(seed):
    return unit(np.random.default_rng(zlib.crc32(seed.encode())).normal(size=4096))


def readings(tree, describer):
    """From "path=face; ...", where a face is a letter, `-` is none, and `?` is no photo."""
    found, share = [], USUAL_SIMILARITY[describer]
    for entry in tree.split("; "):
        path, face = entry.split("=")
        found.append(reading := Reading(path, tuple(path.split("/")), stray=face == "?"))
        if face.isalpha():
            vector = unit(share**0.5 * direction(face) + (1 - share) ** 0.5 * direction(path))
            reading.samples = [Sample(path, path, b"", False, 1, vector)]
    return found


def people(tree, describer="sface", **options):
    """Each name's faces."""
    faces = dict(entry.split("=") for entry in tree.split("; "))
    layout = find_people(readings(tree, describer), CALIBRATIONS[describer], **options)
    return {name: "".join(faces[r.shown] for r in own) for name, own in layout.people.items()}


BY_NAME_ALONE = [
    ("Ada/1.jpg=a; Ada/2.jpg=a; Bob.jpg=b", {"Ada": "aa", "Bob": "b"}),
    ("Ada.jpg=a; ada.png=a; Ada/x.jpg=a", {"Ada": "aaa"}),
    ("staff/Ada.jpg=a; staff/Bob.jpg=b; contractors/Cy.jpg=c", {"Ada": "a", "Bob": "b", "Cy": "c"}),
    ("x/y/Ada/IMG_0001.JPG=a; x/y/Bob/DSC01.JPG=b", {"Ada": "a", "Bob": "b"}),
    ("hq/Ada King/1.jpg=a", {"Ada King": "a"}),
    ("Blue/Ada King.jpg=a; Blue/Bob Lee.jpg=b", {"Ada King": "a", "Bob Lee": "b"}),
    ("Blue/Ada King.jpg=a; Blue/Bob Lee.jpg=-", {"Ada King": "a", "Bob Lee": "-"}),
    ("staff/Ada.jpg=a; Acme/Bob Lee.jpg=b", {"Ada": "a", "Bob Lee": "b"}),
    ("Night Shift/ada.jpg=a; Floor 2/Bob.jpg=b", {"ada": "a", "Bob": "b"}),
    (
        "King, Ada_01.JPG=a; King, Ada_02.JPG=a; Lee, Bob_01.JPG=b",
        {"King, Ada": "aa", "Lee, Bob": "b"},
    ),
    ("Ada.jpg=a; Ada (2).jpg=a; Ada copy.jpg=a; Ada - Copy (2).jpg=a", {"Ada": "aaaa"}),
    ("Ada-1.jpg=a; Ada 2.jpg=a; Ada3.jpg=a; Ada_front.jpg=a; Ada 2019.jpg=a", {"Ada": "aaaaa"}),
    ("Ada/2019/x.jpg=a; Ada/2020/y.jpg=a; Bob/photos/z.jpg=b", {"Ada": "aa", "Bob": "b"}),
    ("Ada/front.jpg=a; Ada/side.jpg=a; Bo/rome.jpg=b; Bo/oslo.jpg=b", {"Ada": "aa", "Bo": "bb"}),
    ("Ada/Lake Tahoe/1.jpg=a; Bob/1.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Mum/Jane_Smith_0001.jpg=a; Mum/Jane_Smith_0002.jpg=a", {"Mum": "aa"}),
    ("Maria Sales/Maria Sales_1.jpg=a; Maria Sales/2.jpg=a", {"Maria Sales": "aa"}),
    ("1001.jpg=a; 1002.jpg=b; E-17.jpg=c", {"1001": "a", "1002": "b", "E-17": "c"}),
    ("1.jpg=a; 2.jpg=b", {"1": "a", "2": "b"}),
    ("staff/1001_1.jpg=a; staff/1001_2.jpg=a; staff/1002/1.jpg=b", {"1001": "aa", "1002": "b"}),
    ("Person 1.jpg=a; Person 2.jpg=b", {"Person 1": "a", "Person 2": "b"}),
    ("emp_001.jpg=a; emp_002.jpg=b", {"emp_001": "a", "emp_002": "b"}),
    ("Agent 47.jpg=a; R2-D2.jpg=b; Win.jpg=c", {"Agent 47": "a", "R2-D2": "b", "Win": "c"}),
    ("README.txt=?; Ada/notes.txt=?; Ada/1.jpg=a; Bob/=?", {"Ada": "?a", "Bob": "?"}),
    (
        "직원/민수.jpg=a; 직원/서연.jpg=b; staff/Cy.jpg=c",
        {"민수": "a", "서연": "b", "Cy": "c"},
    ),
]
BY_FACES_TOO = [
    ("Blue/Ada.jpg=a; Blue/Bob.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Ada/Paris.jpg=a; Ada/New York.jpg=a", {"Ada": "aa"}),
    ("acme/ada/1.jpg=a; acme/bob/1.jpg=b", {"ada": "a", "bob": "b"}),
    ("Acme/101.jpg=a; Acme/102.jpg=b; Acme/103.jpg=c", {"101": "a", "102": "b", "103": "c"}),
    ("Kim 1.jpg=a; Kim 2.jpg=b", {"Kim 1": "a", "Kim 2": "b"}),
    ("staff/Ada.jpg=a; interns/Ada.jpg=a", {"Ada": "aa"}),
    ("Ada/1.jpg=a; Ada/2.jpg=a; Ada/Bob Lee.jpg=b", {"Ada": "aab"}),
    ("Ada/1.jpg=a; Ada/2.jpg=b", {"Ada": "ab"}),
    ("Ada_1.jpg=a; Ada_2.jpg=a; Ada_3.jpg=b", {"Ada": "aab"}),
]


@pytest.mark.parametrize(("tree", "expected"), BY_NAME_ALONE)
@pytest.mark.parametrize("describer", CALIBRATIONS)
def test_people_are_found_with_either_describer(tree, expected, describer):
    assert people(tree, describer) == expected


@pytest.mark.parametrize(("tree", "expected"), BY_FACES_TOO)
def test_faces_settle_what_names_leave_open(tree, expected):
    assert people(tree) == expected


@pytest.mark.parametrize(
    ("tree", "describer", "cause"),
    [
        ("staff/IMG_1.jpg=a; staff/IMG_2.jpg=b", "builtin", "nothing says who is in staff/IMG_1"),
        ("Ada/1.jpg=a; IMG_0007.jpg=b", "sface", "nothing says who is in IMG_0007.jpg"),
        ("front.jpg=a; side.jpg=a", "builtin", "nothing says who"),
        ("1.jpg=a; 2.jpg=a", "sface", "all seem to show one person"),
        ("Blue/1.jpg=a; Blue/2.jpg=b; Blue/3.jpg=c", "sface", "Blue/ holds photos of several"),
        ("staff/Ada.jpg=a; interns/Ada.jpg=b", "sface", "both 'Ada'"),
        ("staff/Ada.jpg=a; interns/Ada.jpg=b", "builtin", "both 'Ada'"),
        ("Ada.jpg=a; Ada (2).jpg=b", "sface", "show different people"),
        ("Ada.jpg=a; Ada.png=b", "sface", "show different people"),
        ("Blue/Ada.jpg=a; Blue/Bob.jpg=b", "builtin", "Blue/ may be one person or a group"),
        ("Acme/ada.jpg=a; Acme/bob.jpg=b", "sface", "Acme/ may be one person or a group"),
    ],
)
def test_an_ambiguous_layout_names_its_cause(tree, describer, cause):
    with pytest.raises(Ambiguous, match=cause):
        people(tree, describer)


def test_force_takes_a_doubtful_folder_for_a_person_but_never_a_group():
    assert people("Ada/1.jpg=a; Ada/2.jpg=b; Ada/3.jpg=c", force=True) == {"Ada": "abc"}
    assert people("staff/Ada.jpg=a; staff/Bob.jpg=b", force=True) == {"Ada": "a", "Bob": "b"}


def test_names_that_are_enrolled_are_kept():
    assert people("Ada_01.jpg=a", is_enrolled={"Ada_01"}.__contains__) == {"Ada_01": "a"}
    assert people("Ada_03.jpg=a", is_enrolled={"Ada"}.__contains__) == {"Ada": "a"}


def test_any_tree_places_each_file_once_or_is_refused():
    rng = random.Random(1)
    pieces = ["Ada", "Bob Lee", "staff", "IMG", "_", " ", "01", "(2)", "copy", "é", "²", "٣", "x."]
    placed = 0
    for _ in range(400):
        labels = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(4)]
        assert all(kind_of(label) >= 0 and split_marks(label).base in label for label in labels)
        paths = {"/".join(rng.choices(labels, k=rng.randint(1, 3))) + ".jpg" for _ in range(4)}
        files = readings("; ".join(f"{p}={rng.choice('aab-?')}" for p in sorted(paths)), "sface")
        try:
            layout = find_people(files, CALIBRATIONS["sface"])
        except Ambiguous:
            continue
        everything = [*layout.strays, *(r for own in layout.people.values() for r in own)]
        assert sorted(reading.shown for reading in everything) == sorted(paths)
        assert not any(reading.samples for reading in layout.strays)
        placed += 1
    assert placed > 100
