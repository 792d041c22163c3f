"""The names that columns usually have."""

import re
from collections.abc import Sequence

# Tiers of names, in the form that `plain` gives. A name in an earlier tier wins over one in a later tier.
Names = Sequence[Sequence[str]]


def _id_names(nouns: str) -> Names:
    words = nouns.split()
    return [f"{word}{end}" for word in words for end in ("id", "nr", "no")] + [f"id{w}" for w in words], words


USER: Names = (
    ("userid",),
    *_id_names(
        "user customer member account reviewer listener visitor client person nutzer benutzer kunde kunden"
    ),
    ("uid", "username"),
)
ITEM: Names = (
    ("itemid",),
    *_id_names(
        "item movie film product article book artist track song game anime recipe business artikel produkt"
    ),
    ("iid", "isbn", "asin", "sku"),
)
ITEM_LISTS: Names = (
    ("items", "itemids", "itemlist"),
    ("recommendations", "recommendeditems", "recommended", "recs", "candidates", "topk", "list", "slate"),
    tuple(f"{name}s" for tier in ITEM[1:] for name in tier),
)
RANK: Names = (("rank",), ("position", "pos", "ranking", "slot", "place", "rang", "platz"))
SCORE: Names = (
    ("score", "scores"),
    ("prediction", "predictions", "predictedrating", "pred", "est", "similarity", "probability", "prob"),
    ("rating",),
)
RATING: Names = (
    ("rating",),
    (
        "ratings",
        "bookrating",
        "movierating",
        "userrating",
        "stars",
        "starrating",
        "score",
        "overall",
        "bewertung",
    ),
    ("value", "grade", "sterne"),
)
CLICK_FLAGS: Names = (("isclick", "isclicked", "hasclicked", "wasclicked", "clickflag", "geklickt"),)
CLICKS: Names = (("click", "clicks", "clicked", "plays", "playcount", "count", "label", "weight"),)
TIME: Names = (
    ("timestamp", "datetime", "unixreviewtime", "zeitstempel"),
    ("date", "datum", "ratedat", "createdat"),
    ("time", "ts", "zeit"),
)
TITLE: Names = (("title", "movietitle", "booktitle", "titel"), ("name", "itemname", "productname"))
PROVIDER: Names = (
    ("provider", "providerid", "providername"),
    ("publisher", "bookpublisher", "publisherid"),
    ("source", "outlet", "supplier", "seller", "vendor"),
)
PART: Names = (("part",), ("split",))
ID: Names = (("id",),)
UNNAMED_INDEX = "__index_level_0__"  # what pandas calls it in Parquet
INDEX = ("", "unnamed0", "index", "indexlevel0")  # the names that pandas gives its index in any file

SYNONYMS = {"gender": ("sex", "geschlecht"), "age": ("alter",), "occupation": ("beruf",)}
# Names that speak of what the user did, unlike `is_weekend` or `premium`.
_CLICK = re.compile(r"[ck]lick|clk")
_OUTCOME = re.compile(
    r"purchas|bought|kauf|conver|liked|watched|played|viewed|opened|ordered|accept|engage|interact"
    r"|respon[sd]|outcome|target|label|reward|relevan|positive|feedback|(^|_)(is_?)?(y|buy|like|view|read)s?$"
    r"|^(event|action|behaviou?r)_?(type|name)?$"
)
_TIME = re.compile(r"time|zeit|date|datum|stamp|epoch|millis|(^|_)(ts|ms|at|unix|hourmin)(_|$)")
_DURATION = re.compile(
    r"play|watch|read|dwell|stay|view_?time|spent|duration|length|elapsed|total|times$|zone|run_?time|life"
    r"|birth|release|publish|regist|sign|join|update|candidate|sentiment|estimate|validate"
)
_AGE = re.compile(r"(^|_|user|customer)(age|alter)(_|$)")


def plain(name: str) -> str:
    """A name without case, spaces, punctuation, or a remark such as "(1-5)" at its end."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=.)[(\[].*[)\]]\s*$", "", name.casefold()))


def attribute_name(column: str) -> str:
    """A column's name in a form that is safe in a flag, a metric's name and a path."""
    return re.sub(r"\W+", "_", column.casefold()).strip("_")


def parts_of(attribute: str) -> list[str]:
    """Split an intersection's name, such as gender_x_age, into its parts. Any other name is one part."""
    return re.split("_x_(?!x_)", attribute_name(attribute))


def is_outcome(column: str) -> bool:
    """Whether a column's name speaks of what the user did, as `clicked` or `purchase` does."""
    return is_click(column) or bool(_OUTCOME.search(attribute_name(column)))


def is_click(column: str) -> bool:
    return bool(_CLICK.search(attribute_name(column)))


def is_event_time(column: str) -> bool:
    """Whether a column's name may mean when the row happened, as `time_ms` does and `play_time` does not."""
    name = attribute_name(column)
    return bool(_TIME.search(name)) and not _DURATION.search(name)


def is_age(attribute: str) -> bool:
    return bool(_AGE.search(attribute))


def attribute_names(attribute: str) -> Names:
    return (plain(attribute),), SYNONYMS.get(plain(attribute), ())


def given_names(given: str | None, usual: Names) -> Names:
    """The names in a --...-column flag, which may hold one for each file, followed by the usual names."""
    return [*([plain(name)] for name in (given or "").split(",") if plain(name)), *usual]
