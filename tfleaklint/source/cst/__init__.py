"""The libcst front end, which reads every Python 3 grammar on any host, and gives the tree that `ast` would."""

from tfleaklint.source.cst.parser import parse_with_libcst

__all__ = ["parse_with_libcst"]
