"""What the user may say about their files."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

#: The roles that `Columns.roles` can give a column.
ROLES = ("number", "category", "text", "date", "image")


def column_key(name: object) -> str:
    """Columns match whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("_", " ").casefold().split())


@dataclass(frozen=True)
class Columns:
    """How to read the user's files. Every field is optional, and has an option of ``tlcore adapt``.

    Parameters
    ----------
    label : str
        The column, or array, of labels. By default it is ``label``, ``labels``, ``class`` or ``y``.
    text : str
        A column of text. Columns of sentences are also found without it.
    id : str
        The column that names each row. By default it is ``id``.
    ignore : list of str
        Columns to leave out.
    roles : list of str
        Entries such as ``"zip=category"``, which overrule the role that a column would be given. The roles are
        ``number``, ``category``, ``text``, ``date`` and ``image``.
    encoding : str
        The encoding of files that are not UTF-8, such as ``shift_jis``.
    decimal : {"", ".", ","}
        The decimal mark of numbers that could be read both ways, such as ``1,234``.
    date_order : {"", "dmy", "mdy"}
        Whether the day or the month comes first in dates that could be read both ways.
    missing : list of str
        Cells and labels that mean "no value", beside the usual marks.
    classes : list of str
        Labels that look like such marks but are classes, such as ``NA`` for North America.
    """

    label: str = ""
    text: str = ""
    id: str = ""
    ignore: Sequence[str] = ()
    roles: Sequence[str] = ()
    encoding: str = ""
    decimal: str = ""
    date_order: str = ""
    missing: Sequence[str] = ()
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in ("ignore", "roles", "missing", "classes"):
            if isinstance(value := getattr(self, field), str):
                object.__setattr__(self, field, (value,))
        if self.decimal not in {"", ".", ","}:
            raise ValueError(f"--decimal takes '.' or ','; got {self.decimal!r}.")
        if self.date_order not in {"", "dmy", "mdy"}:
            raise ValueError(f"--date-order takes dmy or mdy; got {self.date_order!r}.")
        for entry in self.roles:
            if "=" not in entry or entry.rpartition("=")[2] not in ROLES:
                raise ValueError(f"Cannot read --role {entry!r}. Write COLUMN=ROLE, with one of: {', '.join(ROLES)}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"Unknown encoding {self.encoding!r}. Give one such as cp1251 or shift_jis.") from None

    @property
    def given_roles(self) -> dict[str, str]:
        """The roles that the user has set, by the columns' keys."""
        pairs = (entry.rpartition("=") for entry in self.roles)
        roles = {column_key(name): role for name, _, role in pairs}
        return roles | {column_key(self.text): "text"} if self.text else roles

    def named(self) -> list[tuple[str, str]]:
        """Each option that names a feature or an id, with that name."""
        pairs = [("--text", self.text), ("--id", self.id), *(("--ignore", name) for name in self.ignore)]
        pairs += [("--role", entry.rpartition("=")[0]) for entry in self.roles]
        return [(option, name) for option, name in pairs if name]
