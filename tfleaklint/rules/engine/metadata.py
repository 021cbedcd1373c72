"""The analysis's facts, as libcst metadata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import libcst as cst

from tfleaklint.facts import Fact

FactsByNode = Mapping[cst.CSTNode, Sequence[Fact]]


class FactProvider(cst.VisitorMetadataProvider[Sequence[Fact]]):
    """Gives each node its facts. They come from outside the module, through the wrapper's `cache`."""

    cache: FactsByNode

    @staticmethod
    def gen_cache(*paths: object, **options: object) -> Mapping[str, object]:
        """libcst hands a cache only to a provider that has this, but it is the analysis that fills ours."""
        return {}

    def visit_Module(self, node: cst.Module) -> bool:
        for each, facts in self.cache.items():
            self.set_metadata(each, facts)
        return False
