"""Any method's name, followed by `-lists`, is that method and then the re-ranker. It imports nothing."""

ERASER = "eraser"  # the method of a saved repair of vectors, which no flag names
RERANKER = "reranker"  # the re-ranker alone, on another recommender's candidates
RERANKED = "-lists"


def has_reranker(method: str) -> bool:
    return method.endswith(RERANKED)


def without_reranker(method: str) -> str:
    return method.removesuffix(RERANKED)
