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


UUID = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"
BY_NAME_ALONE = [
    ("Ada/1.jpg=a; Ada/2.jpg=a; Bob.jpg=b", {"Ada": "aa", "Bob": "b"}),
    ("Ada.jpg=a; ada.png=a; Ada/x.jpg=a", {"Ada": "aaa"}),
    ("staff/Ada.jpg=a; staff/Bob.jpg=b; contractors/Cy.jpg=c", {"Ada": "a", "Bob": "b", "Cy": "c"}),
    ("x/y/Ada/IMG_0001.JPG=a; x/y/Bob/DSC01.JPG=b", {"Ada": "a", "Bob": "b"}),
    ("hq/staff/Ada King/1.jpg=a", {"Ada King": "a"}),
    ("Blue/Ada King.jpg=a; Blue/Bob Lee.jpg=b", {"Ada King": "a", "Bob Lee": "b"}),
    ("Blue/Ada King.jpg=a; Blue/Bob Lee.jpg=-", {"Ada King": "a", "Bob Lee": "-"}),
    ("staff/Ada/1.jpg=a; contractors/Bob.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Acme Corp/staff/Ada.jpg=a; Acme Corp/contractors/Bob/1.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("hq/Ada/1.jpg=a; hq/Bob.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Acme Staff/Ada King.jpg=a; Acme Staff/Bob Lee.jpg=b", {"Ada King": "a", "Bob Lee": "b"}),
    ("Sales/Ada.jpg=a; Team B/Bob.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Night Shift/ada.jpg=a; Floor 2/Bob.jpg=b", {"ada": "a", "Bob": "b"}),
    (
        "King, Ada_01.JPG=a; King, Ada_02.JPG=a; Lee, Bob_01.JPG=b",
        {"King, Ada": "aa", "Lee, Bob": "b"},
    ),
    ("Ada.jpg=a; Ada (2).jpg=a; Ada copy.jpg=a; Ada - Copy (2).jpg=a", {"Ada": "aaaa"}),
    ("Ada.jpg=a; Ada_front.jpg=a; Ada 2019.jpg=a", {"Ada": "aaa"}),
    ("Ada/2019/x.jpg=a; Ada/2020/y.jpg=a; Bob/photos/z.jpg=b", {"Ada": "aa", "Bob": "b"}),
    ("Ada/front.jpg=a; Ada/side.jpg=a; Bo/rome.jpg=b; Bo/oslo.jpg=b", {"Ada": "aa", "Bo": "bb"}),
    ("Ada/Lake Tahoe/1.jpg=a; Bob/1.jpg=b", {"Ada": "a", "Bob": "b"}),
    ("Mum/Jane_Smith_01.jpg=a; Mum/Jane_Smith_02.jpg=a; Dad/1.jpg=b", {"Mum": "aa", "Dad": "b"}),
    ("Maria Sales/Maria Sales_1.jpg=a; Maria Sales/2.jpg=a", {"Maria Sales": "aa"}),
    ("1001.jpg=a; 1002.jpg=b; E-17.jpg=c", {"1001": "a", "1002": "b", "E-17": "c"}),
    ("1.jpg=a; 2.jpg=b", {"1": "a", "2": "b"}),
    ("staff/1001_1.jpg=a; staff/1001_2.jpg=a; staff/1002/1.jpg=b", {"1001": "aa", "1002": "b"}),
    ("Person 1.jpg=a; Person 2.jpg=b", {"Person 1": "a", "Person 2": "b"}),
    ("emp_001.jpg=a; emp_002.jpg=b", {"emp_001": "a", "emp_002": "b"}),
    ("Agent 47.jpg=a; R2-D2.jpg=b; Win.jpg=c", {"Agent 47": "a", "R2-D2": "b", "Win": "c"}),
    ("README.txt=?; Ada/notes.txt=?; Ada/1.jpg=a; Bob/=?", {"Ada": "?a", "Bob": "?"}),
    (
        "Ada King/Paris.jpg=a; Ada King/Rome.jpg=a; Ada King/Oslo.jpg=b; Cy/1.jpg=c",
        {"Ada King": "aab", "Cy": "c"},
    ),
    ("Ada/2019/1.jpg=a; Ada/2020/1.jpg=a", {"Ada": "aa"}),
    ("Ada/trips/Paris/1.jpg=a; Ada/trips/Rome/1.jpg=a; Bob/1.jpg=b", {"Ada": "aa", "Bob": "b"}),
    ("Ada/Paris.jpg=a; Bob/Rome.jpg=b; Cy/Lake Tahoe.jpg=c", {"Ada": "a", "Bob": "b", "Cy": "c"}),
    ("Mum/Jane_Smith_0001.jpg=a; Mum/Jane_Smith_0002.jpg=a", {"Mum": "aa"}),
    ("ada/Jane_Smith_0003.jpg=a; 1042/Tom_Hall_0001.jpg=b", {"ada": "a", "1042": "b"}),
    ("Ada King/Summer Party.jpg=a; Bob Lee/Lake Tahoe.jpg=b", {"Ada King": "a", "Bob Lee": "b"}),
    ("Ada/one.jpg=a; Ada/two.jpg=a; Bob/one.jpg=b; Bob/two.jpg=b", {"Ada": "aa", "Bob": "bb"}),
    ("staff/Al Gore/1.jpg=a; Leeds/Cy Tw/1.jpg=c", {"Al Gore": "a", "Cy Tw": "c"}),
    ("Maria Sales/LinkedIn.jpg=a", {"Maria Sales": "a"}),
    ("Maria Sales/Maria.jpg=a", {"Maria Sales": "a"}),
    ("Michelle Branch/1001.jpg=a", {"Michelle Branch": "a"}),
    ("Ada King (HR)/Outlook.jpg=a", {"Ada King (HR)": "a"}),
    ("John Smith.jpg=a; John Smith 2.jpg=b", {"John Smith": "a", "John Smith 2": "b"}),
    ("Nurse_01.jpg=a; Nurse_02.jpg=b", {"Nurse_01": "a", "Nurse_02": "b"}),
    ("Medic_01.jpg=a; Medic_02.jpg=b", {"Medic_01": "a", "Medic_02": "b"}),
    ("Van Driver 01.jpg=a; Van Driver 02.jpg=b", {"Van Driver 01": "a", "Van Driver 02": "b"}),
    ("Floor/1.jpg=a; Floor/2.jpg=a; Reception.jpg=b", {"Floor": "aa", "Reception": "b"}),
    ("4401123456.jpg=a; 20230145.jpg=b", {"4401123456": "a", "20230145": "b"}),
    ("staff/4401123456.jpg=a; staff/20230145.jpg=b", {"4401123456": "a", "20230145": "b"}),
    (f"P1234567/a.jpg=a; {UUID}/a.jpg=b", {"P1234567": "a", UUID: "b"}),
    (f"Ada/{UUID}.jpg=a; Ada/4401123456.jpg=a; Ada/P1234567.jpg=a", {"Ada": "aaa"}),
    (
        "Billie Holiday_01.jpg=a; Billie Holiday_02.jpg=a; Andrew Left_01.jpg=b; Tom_Old_01.jpg=c",
        {"Billie Holiday": "aa", "Andrew Left": "b", "Tom_Old": "c"},
    ),
]
BY_FACES_TOO = [
    (
        "직원/민수.jpg=a; 직원/서연.jpg=b; staff/Cy.jpg=c",
        {"민수": "a", "서연": "b", "Cy": "c"},
    ),
    ("Blue/Ada.jpg=a; Blue/Bob.jpg=b; Blue/Cy.jpg=c", {"Ada": "a", "Bob": "b", "Cy": "c"}),
    ("Ada King/Paris.jpg=a; Ada King/Rome.jpg=a; Ada King/Oslo.jpg=b", {"Ada King": "aab"}),
    ("Floor/Paris.jpg=a; Floor/Rome.jpg=a", {"Floor": "aa"}),
    ("Night Porters/ada/1.jpg=a; Night Porters/bob/1.jpg=b", {"ada": "a", "bob": "b"}),
    ("Ada-1.jpg=a; Ada 2.jpg=a; Ada3.jpg=a; Ada_front.jpg=a; Ada 2019.jpg=a", {"Ada": "aaaaa"}),
    ("Pool Boy 01.jpg=a; Pool Boy 02.jpg=b", {"Pool Boy 01": "a", "Pool Boy 02": "b"}),
    ("张伟1.jpg=a; 张伟2.jpg=a; AJ_01.jpg=b; AJ_02.jpg=b", {"张伟": "aa", "AJ": "bb"}),
    ("AJ_01.jpg=a; AJ_02.jpg=b", {"AJ_01": "a", "AJ_02": "b"}),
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
        ("Mum/Christmas.jpg=a; Mum/Birthday.jpg=b; Dad/1.jpg=c", "sface", "Mum/ may be"),
        ("Ada/Paris.jpg=a; Ada/Rome.jpg=a; Ada/Oslo.jpg=b; Ada/Bern.jpg=c", "sface", "Ada/ may be"),
        ("Night Porters/ada/1.jpg=a; Night Porters/bob/1.jpg=b", "builtin", "Porters/ may be"),
        ("Floor/1.jpg=a; Floor/2.jpg=b", "sface", "Floor/ holds photos of several"),
        ("Ada/1.jpg=a; 20230105.jpg=a", "sface", "'20230105' name nobody"),
    ],
)
def test_an_ambiguous_layout_names_its_cause(tree, describer, cause):
    with pytest.raises(Ambiguous, match=cause):
        people(tree, describer)


@pytest.mark.parametrize(
    "tree",
    [
        "Mum/Christmas.jpg=a; Mum/Birthday.jpg=b",
        "Security Guards/bob.jpg=a; Security Guards/cy.jpg=b",
        "Security Guards/1001.jpg=a; Security Guards/1002.jpg=b",
        "Human Resources/Ada King/1.jpg=a; Legal/Bob Lee/1.jpg=b; Legal/Cy Tw/1.jpg=c",
        "London/Ada King.jpg=a; Paris/Bob Lee.jpg=b",
        "London/King, Ada_01.jpg=a; London/King, Ada_02.jpg=a",
        "Ada/Summer Trip/1.jpg=a; Bob/Lake Tahoe/1.jpg=b",
        "ada/Summer Trip/1.jpg=a",
        "Mum/Christmas Party.jpg=a; family/Bob.jpg=b",
        "IMG_0001.JPG=a; IMG_0002.JPG=b",
        "P1010001.JPG=a; P1010002.JPG=b",
        "20230105_101500.jpg=a; 20230105_101600.jpg=b",
        "staff/1.jpg=a; contractors/1.jpg=b",
    ],
)
@pytest.mark.parametrize("describer", CALIBRATIONS)
def test_what_could_be_read_two_ways_is_not_guessed(tree, describer):
    with pytest.raises(Ambiguous):
        people(tree, describer)


def test_force_takes_any_label_at_the_top_and_leaves_out_a_nameless_face():
    tree = "Holiday/1.jpg=a; IMG_1.jpg=b; photos/Cy.jpg=c; staff/IMG_2.jpg=d"
    assert people(tree, force=True) == {"Holiday": "a", "IMG_1": "b", "Cy": "c"}
    (stray,) = find_people(readings(tree, "sface"), CALIBRATIONS["sface"], force=True).strays
    assert (stray.shown, stray.fault) == ("staff/IMG_2.jpg", "nothing says who is in it")


@pytest.mark.parametrize(
    ("tree", "enrolled", "expected"),
    [
        ("Floor/LinkedIn.jpg=a", "Floor", {"Floor": "a"}),
        ("Holiday/1.jpg=a", "Holiday", {"Holiday": "a"}),
        ("Ada/Summer Trip/1.jpg=a", "Ada", {"Ada": "a"}),
        ("London/Ada King.jpg=a", "Ada King", {"Ada King": "a"}),
        ("Ada/Paris.jpg=a", "Paris", {"Ada": "a"}),
        ("staff/Ada.jpg=a", "staff", {"Ada": "a"}),
        ("Ada_01.jpg=a; Ada_02.jpg=a", "Ada", {"Ada": "aa"}),
    ],
)
def test_an_enrolled_name_settles_a_label(tree, enrolled, expected):
    assert people(tree, "builtin", is_enrolled={enrolled}.__contains__) == expected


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
