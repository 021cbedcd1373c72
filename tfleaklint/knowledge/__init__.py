"""What TensorFlow and Keras calls do, as data. Nothing here imports TensorFlow."""

from tfleaklint.knowledge.entries import FLAGS, KINDS, Entry, aliases, lookup
from tfleaklint.knowledge.names import canonical, exports, version_sign

__all__ = ["FLAGS", "KINDS", "Entry", "aliases", "canonical", "exports", "lookup", "version_sign"]
