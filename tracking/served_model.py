"""What `mlflow models serve` runs. It is logged as code, beside copies of three standalone files.

The imports from faircf below are pointed at those copies. A news model has all of faircf beside it too.
"""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import replace
from statistics import fmean
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.pyfunc.context import get_prediction_context

from faircf.repairs.eraser import Eraser
from faircf.repairs.reranker import Reranker
from faircf.serving.model import Answer, RequestError, ServedModel

_EXACT_IN_A_FLOAT = 2**53
_MAX_ROWS = 200_000  # in a request and in its answer, unless FAIRCF_MAX_ROWS says otherwise
_ROWS_IN_AN_ARTICLE = 100  # what an article's text counts as, since it has to be encoded


class _DroppedNames(logging.Filter):
    """MLflow drops the columns and parameters that the signature lacks, and tells only its log.

    It has no setting to refuse them, so this reads that log. A test fails if the wording changes.
    """

    def __init__(self) -> None:
        super().__init__()
        self._latest: ContextVar[tuple[object, str]] = ContextVar("dropped", default=(None, ""))

    def filter(self, record: logging.LogRecord) -> bool:
        if found := re.match(r"(?:Found extra inputs|Unrecognized params).*?\[(.*)\]", record.getMessage()):
            self._latest.set((get_prediction_context(), found[1]))
        return True

    def check(self, columns: Sequence[str]) -> None:
        request, names = self._latest.get()
        if request is not None and request is get_prediction_context():
            raise RequestError(
                f"The model does not know {names:.200}. "
                f"Its columns are {', '.join(columns[:-1])} and {columns[-1]}, "
                "and its parameters are k and vectors."
            )


def _check_rows(rows: int, where: str) -> None:
    limit = int(os.environ.get("FAIRCF_MAX_ROWS") or _MAX_ROWS)
    if rows > limit:
        raise RequestError(
            f"{where} {rows:,} rows, and the limit is {limit:,}. "
            "Ask for less at a time, or set FAIRCF_MAX_ROWS where the model runs."
        )


def _id(cell: Any) -> str | None:
    """MLflow lets a JSON number through, and makes 318 into 318.0 where another row has no such cell."""
    if pd.isna(cell):
        return None
    if isinstance(cell, float) and cell.is_integer():
        if abs(cell) >= _EXACT_IN_A_FLOAT:
            raise RequestError(f"The id {cell:.0f} may have lost digits as a number. Send ids as text.")
        return str(int(cell))
    return str(cell)


def _articles(rows: pd.DataFrame, columns: Sequence[str]) -> dict[str, dict[str, str]]:
    """The items that come with a title. The first row of each describes it."""
    described: dict[str, dict[str, str]] = {}
    for row in rows[rows.title.notna()].to_dict("records"):
        if (item := _id(row["item"])) is None:
            raise RequestError("Each title needs an item.")
        described.setdefault(item, {column: _id(row[column]) or "" for column in columns})
    return described


class FairRecommender(PythonModel):
    """A row with a user alone asks for a list, and one with an item too for a score.

    Rows with a rating are that user's history, and ask for a list if the user has no other row. With the
    parameter `vectors`, every user who is named gets their vector instead. A news model ranks the items that
    it is asked to score, and a row with a title describes a fresh one.
    """

    def load_context(self, context: PythonModelContext) -> None:
        self._refusals: tuple[type[Exception], ...] = (RequestError,)
        self._text_columns: Sequence[str] = ()
        if "news" in context.artifacts:
            from faircf.news.serving import model as news

            self.model: Any = news.NewsModel.load(
                context.artifacts["news"], context.artifacts.get("text_encoder")
            )
            self._refusals, self._text_columns = (RequestError, news.RequestError), news.ARTICLE_COLUMNS
        else:
            rerankers = {
                name.removeprefix("reranker_"): Reranker.load(path)
                for name, path in context.artifacts.items()
                if name.startswith("reranker_")
            }
            self.model = replace(ServedModel.load(context.artifacts["model"], Eraser), rerankers=rerankers)
        self._dropped = _DroppedNames()
        logging.getLogger("mlflow.models.utils").addFilter(self._dropped)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        rated: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        lists, pairs, k = [], [], (params or {}).get("k", 10)
        try:
            columns = ["user", "item", "rating", *self._text_columns]
            self._dropped.check(columns)
            _check_rows(len(model_input), "The request has")
            rows = model_input.reindex(columns=columns)
            model: Any = self._with_articles(rows) if self._text_columns else self.model
            for user, item, rating in zip(map(_id, rows.user), map(_id, rows.item), rows.rating, strict=True):
                if user is None or (item is None and not pd.isna(rating)):
                    raise RequestError("Each row needs a user, and each rating an item.")
                if item is None:
                    lists.append(user)
                elif pd.isna(rating):
                    pairs.append((user, item))
                else:
                    rated[user][item].append(rating)
            # As in training, an item that is rated twice gets the mean.
            ratings = {user: {item: fmean(given) for item, given in rated[user].items()} for user in rated}
            if (params or {}).get("vectors"):
                named = dict.fromkeys(user for user in map(_id, rows.user) if user is not None)
                return pd.DataFrame(model.vectors(list(named), ratings))
            scored = {user for user, _ in pairs}
            lists = list(dict.fromkeys([*lists, *(user for user in ratings if user not in scored)]))
            _check_rows(len(pairs) + len(lists) * min(k, len(model.item_ids)), "The answer would have")
            answers = [model.score(*zip(*pairs, strict=True), ratings)] if pairs else []
            answers += model.recommend(lists, k, ratings)
        except self._refusals as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        frames = [pd.DataFrame(answer._asdict()) for answer in answers]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=Answer._fields)

    def _with_articles(self, rows: pd.DataFrame) -> Any:
        described = _articles(rows, self._text_columns)
        fresh = self.model.unknown(described)
        where = f"With {len(fresh):,} fresh articles at {_ROWS_IN_AN_ARTICLE} rows each, the request has"
        _check_rows(len(fresh) * _ROWS_IN_AN_ARTICLE, where)
        return self.model.with_articles(described)


set_model(FairRecommender())
