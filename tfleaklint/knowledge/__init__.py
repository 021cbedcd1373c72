"""What libraries' calls do, as data: one file for each in `libraries/`, which are read when first asked."""

from tfleaklint.knowledge.additions import VERBS, Additions
from tfleaklint.knowledge.entries import FLAGS, KINDS, Entry, aliases, attribute, lookup, method, method_of_unknown
from tfleaklint.knowledge.names import (
    analysed_packages,
    canonical,
    distributions,
    exports,
    is_tensorflow,
    last_release_on,
    last_release_with,
    never_followed,
    releases_in_nvidia_image,
    tensorflow_packages,
    version_sign,
)
from tfleaklint.knowledge.project import Knowledge, with_additions
from tfleaklint.knowledge.reader import trait
from tfleaklint.knowledge.repeaters import Repeater, TurnKind

__all__ = [
    "FLAGS",
    "KINDS",
    "VERBS",
    "Additions",
    "Entry",
    "Knowledge",
    "Repeater",
    "TurnKind",
    "aliases",
    "analysed_packages",
    "attribute",
    "canonical",
    "distributions",
    "exports",
    "is_tensorflow",
    "last_release_on",
    "last_release_with",
    "lookup",
    "method",
    "method_of_unknown",
    "never_followed",
    "releases_in_nvidia_image",
    "tensorflow_packages",
    "trait",
    "version_sign",
    "with_additions",
]
