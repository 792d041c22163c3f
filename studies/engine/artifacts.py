"""Which of a study's files go to MLflow, and in what form. A shared store gets no user's id unless asked."""

import io
import json
import secrets
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from faircf._util.files import replacing
from faircf.errors import InputError
from studies.core import records as stored
from studies.core.redaction import without_quotations

if TYPE_CHECKING:
    from faircf._util.arrays import Texts
    from faircf.recommender import Recommender

_KEY_BYTES = 32


class Artifacts:
    """The files of the study in `folder`, as a store gets them."""

    def __init__(self, folder: Path, is_shared: bool, log_embeddings: bool | None) -> None:
        self._folder, self._is_shared = folder, is_shared
        self._hides_ids = is_shared and not log_embeddings
        self._left_out = {stored.RECORD, stored.CURVES}
        if is_shared:
            self._left_out.add(stored.TRACEBACK)
        if log_embeddings is False:
            self._left_out |= {stored.EMBEDDINGS, stored.ENCODERS, stored.REPAIR}
        elif self._hides_ids:
            self._left_out.add(stored.ENCODERS)  # some have a row for each user, in the order of the ids
            self._left_out.add(stored.REPAIR)  # it holds a classifier of the attributes
        self._last: tuple[list[str], Texts] | None = None  # a study's trials have the same users

    def of(self, files: Iterable[Path], prefix: str = "") -> dict[str, Path | bytes]:
        """By path among the run's artifacts."""
        return {prefix + f.name: self._content(f) for f in sorted(files) if f.name not in self._left_out}

    def _content(self, file: Path) -> Path | bytes:
        if self._hides_ids and file.name == stored.EMBEDDINGS:
            return self._under_pseudonyms(file)
        if self._is_shared and file.suffix == ".json":
            return json.dumps(without_quotations(json.loads(file.read_bytes())), indent=1).encode()
        return file

    def _under_pseudonyms(self, file: Path) -> bytes:
        from faircf.model_io.pseudonyms import pseudonyms  # `choose` imports this module, and not NumPy
        from faircf.recommender import Recommender

        model = Recommender.load(file)
        ids = model.user_ids.tolist()
        if not self._last or self._last[0] != ids:
            self._last = ids, pseudonyms(ids, self._key())
        hidden = self._last[1]
        # Sorted by pseudonym, the rows are in an order that only the key explains.
        with_users(model, hidden, hidden.argsort().tolist()).save(content := io.BytesIO())
        return content.getvalue()

    def _key(self) -> bytes:
        """Made when it is first needed. The caller holds the study's lock."""
        path = self._folder / stored.KEY
        if not path.exists():
            with replacing(path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(secrets.token_bytes(_KEY_BYTES))
        if len(key := path.read_bytes()) != _KEY_BYTES:
            raise InputError(f"{path} is damaged. Put it back, or delete it to go on under a new key.")
        return key


def with_users(model: "Recommender", ids: "Texts", order: list[int]) -> "Recommender":
    """The model with other ids for its users, and their rows in this order."""
    return replace(
        model, user_ids=ids[order], user_factors=model.user_factors[order], user_bias=model.user_bias[order]
    )
