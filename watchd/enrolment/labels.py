"""What the name of a file or a folder says about who is in it. Pure."""

import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

__all__ = [
    "Kind",
    "Marked",
    "has_collective_word",
    "is_camera_name",
    "is_collective",
    "is_serial",
    "is_vocabulary",
    "is_year",
    "kind_of",
    "repeats",
    "short_name",
    "split_marks",
    "words",
]


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


# No word here is also a common given name, since a label made only of these is taken for nobody's.
_DESCRIPTIVE = _vocabulary(
    """
    photo photos foto fotos picture pictures pic pics image images img imgp mvimg dsc dscf dscn pxl
    dcim dji gopr vid video videos whatsapp screenshot snapshot capture camera webcam selfie selfies
    portrait portraits headshot headshots face faces badge badges passport profile avatar scans
    scanned front frontal side left right glasses smile smiling neutral indoor outdoor holiday
    wedding copy kopie copie copia edited cropped resized original originals final untitled new old
    current archive backup export download downloads upload uploads files data misc
    """
)
_COLLECTIVES = _vocabulary(
    """
    staff contractors employees people persons personnel team teams members users visitors guests
    students pupils teachers interns temps volunteers workers cleaners managers residents tenants
    customers clients vendors suppliers family friends neighbours neighbors kids children others
    everyone department departments dept group groups class shift company ltd inc gmbh gallery
    mitarbeiter personal empleados equipe equipo
    """
)
# These mostly head a group, but someone may be called Floor, or be known as Reception.
_PLACES = _vocabulary(
    """
    floor building office branch site engineering marketing sales finance accounting management hr
    operations warehouse reception maintenance
    """
)
_GROUPS = _COLLECTIVES | _PLACES
_FILLERS = _vocabulary("a all am and at e for id mg mp night day no of our pm pro the wa win with")
_ROLES = _vocabulary(
    """
    person employee emp worker user member student visitor guest contractor cleaner resident
    subject patient driver guard nurse id no nr
    """
)
_VOCABULARY = _DESCRIPTIVE | _GROUPS | _FILLERS
_MOMENT = re.compile(
    r"(signal-)?(19|20)\d\d([-_. ]\d\d?|\d{4}(?=.))([-_. t]\d+)*|\d\d?[-_.]\d\d?[-_.](19|20)\d\d"
    r"|\d{10,}[-_].*",
    re.I,
)
_CODE = re.compile(r"[\da-f]{8}(-?[\da-f]{4}){2,}.*|p\d{7}|(19|20)\d{6}|\d{10,}", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_COPY = re.compile(r"^copy of |([ _-]+(copy|kopie|copie|copia)( \d+)?| ?\(\d{1,3}\))+$", re.I)
_LAST_WORD = re.compile(r"(.*?[^ _.#-])([ _.#-]+|(?<=[^\W\d_]{3})(?=\d))(\d+|[^\W\d_]+)", re.S)


class Kind(IntEnum):
    """In order of how much a label looks like a person's."""

    NOBODY = 0  # IMG_0001, front, photos, a date
    GROUP = 1  # staff, Night Shift
    COUNTER = 2  # 1, 07, b
    CODE = 3  # a UUID, 20230145: as likely a photo's as a person's
    NUMBER = 4  # 1042, E-17, Person 3
    WORD = 5  # ada, beach
    NAME = 6  # Ada, Paris, 김민수
    FULL_NAME = 7  # Ada Lovelace


def _tokens(label: str) -> list[str]:
    """Runs of letters and of digits, without accents."""
    plain = unicodedata.normalize("NFKD", label)
    plain = "".join(c for c in plain if not unicodedata.category(c).startswith("M"))
    return re.findall(r"\d+|[^\W\d_]+", plain)


def words(label: str) -> list[str]:
    return [token.casefold() for token in _tokens(label) if not token.isdecimal()]


def _has_group_word(label: str) -> bool:
    return not _GROUPS.isdisjoint(words(label))


def has_collective_word(label: str) -> bool:
    return not _COLLECTIVES.isdisjoint(words(label))


def is_camera_name(stem: str) -> bool:
    """Like `P1010001`, which as a folder's label would be a person's number."""
    return bool(re.fullmatch(r"p\d{7}", stem, re.I))


def is_collective(label: str) -> bool:
    """Whether it can't be one person's, whatever it holds."""
    return kind_of(label) is Kind.GROUP and has_collective_word(label)


def is_serial(stem: str) -> bool:
    return bool(re.fullmatch(r"\S+[_-]0\d{2,}", stem))


def is_vocabulary(label: str) -> bool:
    """Whether no word of it is a name: `photos`, `Floor 2` or `Team B`, but not `Maria Sales`."""
    plain = all(word in _VOCABULARY or len(word) == 1 for word in words(label))
    return kind_of(label) <= Kind.GROUP or (plain and _has_group_word(label))


def is_year(label: str) -> bool:
    return bool(_YEAR.fullmatch(label))


def _is_role(label: str) -> bool:
    """Whether a number after this would tell people apart, and not one person's photos."""
    found = words(label)
    prefix = len(found) == 1 and len(found[0]) <= 2 and label.isascii() and label == label.upper()
    bare = not any(token.isdecimal() for token in _tokens(label))
    return bare and bool(found) and (prefix or set(found) <= _ROLES | _GROUPS)


def kind_of(label: str) -> Kind:
    label = _COPY.sub("", label) or label
    tokens, found = _tokens(label), words(label)
    numbers = [token for token in tokens if token.isdecimal()]
    if _MOMENT.fullmatch(label):
        return Kind.NOBODY
    if _CODE.fullmatch(label):
        return Kind.CODE
    if set(found) <= _VOCABULARY:
        if _has_group_word(label) and all(map(is_year, numbers)):
            return Kind.GROUP
        if not _DESCRIPTIVE.isdisjoint(found):
            return Kind.NOBODY
    if re.fullmatch(r"0*\d|\d\d|[a-zA-Z]", label):
        return Kind.COUNTER
    if numbers and (not found or _is_role(" ".join(found).upper())):
        return Kind.NUMBER
    spelt = [token for token in tokens if not token.isdecimal()]
    if not spelt or spelt[0][0].islower():
        return Kind.WORD
    is_full = len(spelt) > 1 and not spelt[-1][0].islower()
    return Kind.FULL_NAME if is_full and _DESCRIPTIVE.isdisjoint(found) else Kind.NAME


def repeats(label: str, name: str) -> bool:
    """Whether a label says no more about who it is than this name does."""
    own, known = [word for word in words(label) if word not in _VOCABULARY], words(name)
    if kind_of(name) <= Kind.NUMBER:
        return _tokens(label)[: len(_tokens(name))] == _tokens(name)
    return bool(own) and (set(own) <= set(known) or "".join(own) == "".join(known))


class Marked(NamedTuple):
    """A file's stem, split into a name and what may only tell that name's photos apart."""

    base: str
    number: str = ""
    separator: str = ""
    copy: bool = False  # as file managers mark them

    @property
    def style(self) -> tuple[str, int] | None:
        """How the number is written, if it is small enough to be counting photos."""
        counts = self.number and int(self.number) < 100
        return (self.separator, len(self.number)) if counts else None

    @property
    def padded(self) -> bool:
        return self.style is not None and self.number.startswith("0")

    @property
    def may_be_an_id(self) -> bool:
        return bool(self.number) and not self.style and not is_year(self.number)

    @property
    def counts_photos(self) -> bool:
        """Whether it is plain without the faces. `John Smith 2` and `Nurse_02` may be others."""
        if not self.number or is_year(self.number):
            return True
        spelt = words(self.base)
        unique = len(spelt) > 1 and spelt[-1] not in _ROLES | _COLLECTIVES
        unique |= kind_of(self.base) in (Kind.CODE, Kind.NUMBER)
        return unique and bool(self.style) and (self.padded or not self.separator.isspace())


def short_name(stem: str) -> str:
    """`AJ` of `AJ_01`, which `split_marks` leaves whole since it may be an id. Else the stem."""
    found = re.fullmatch(r"([^\W\d_]{2})[ _.#-]*\d{1,3}", stem)
    return found[1] if found and found[1].casefold() not in _ROLES else stem


def split_marks(stem: str) -> Marked:
    base = _COPY.sub("", stem) or stem
    marked = Marked(base, copy=base != stem)
    while found := _LAST_WORD.fullmatch(marked.base):
        base, separator, last = found.groups()
        surname = last[0].isupper() and (separator.isspace() or len(_tokens(base)) == 1)
        pose = last.casefold() in _DESCRIPTIVE and not surname
        if _is_role(base) or not (last.isdecimal() or pose):
            break
        marked = marked._replace(base=base)
        if last.isdecimal():
            marked = marked._replace(number=last, separator=separator)
    return marked
