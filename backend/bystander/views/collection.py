"""A stored `collect`, ready to read and to show."""

from functools import cached_property

import pandas as pd

from bystander.collecting.results import CollectionSummary, PoolPhoto
from bystander.data.geometry import Frame
from bystander.store.thumbnails import decode_thumbnail
from bystander.views.results import ResultView


class Collection(ResultView[CollectionSummary]):
    summary_type = CollectionSummary

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Each unseen photo's `label` and what the model `said`. Empty but for a softmax."""
        return self._result.table("answers")

    def confusion(self) -> pd.DataFrame:
        return pd.crosstab(self.answers["label"], self.answers["said"])

    def pool_table(self) -> pd.DataFrame:
        return pd.DataFrame(map(dict, self.summary.photos), columns=list(PoolPhoto.model_fields))

    @cached_property
    def pool_pictures(self) -> dict[str, Frame]:
        """Of the first photos, by path."""
        return {path: decode_thumbnail(jpeg) for path, jpeg in self._result.table("pictures").itertuples(index=False)}
