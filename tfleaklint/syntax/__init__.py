"""libcst trees of a few statements at a time, and the way from a changed tree back to the user's bytes.

Importing this package does not import libcst; `fragments` does.
"""


class FragmentError(Exception):
    """libcst cannot parse statements that `ast` did, or a change to them cannot be written back."""
