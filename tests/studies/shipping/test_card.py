import pytest
from markdown_it import MarkdownIt

from studies.core import records as stored
from studies.core.domain import Served
from studies.core.files import to_json
from studies.shipping.registration import model_card
from tests.written import DATA, figures, write_study

VERDICT = {"attribute": "gender", "protected": True, "verdict": "leak", "floor": 0.5, "p_value": 0.001}


def card_of(study):
    return model_card(study.choose(trial=2), Served(None, {}, ""))


def test_the_card_says_which_figure_is_a_mean_and_which_is_of_one_seed(tmp_path):
    seeds = [figures(0.81, 0.64), figures(0.81, 0.68)]
    study = write_study(tmp_path, [figures(0.81, 0.61)], {2: seeds}, data=DATA | {"fingerprint": "0"})
    verdict = VERDICT | {"way": "auc", "from": "vector and bias", "auc": 0.64, "interval": [0.6, 0.7]}
    audit = stored.confirmation_folder(study.folder, 2, 1) / stored.AUDIT
    audit.write_bytes(to_json({"full": True, "verdicts": [verdict]}))
    means, _, attacks = card_of(study).partition("## Attacks")
    assert all(said in means for said in ("0.6600", "the mean of 2 new seeds", "0.6100", "this very model"))
    assert all(said in attacks for said in ("0.640", "of one seed, the first of the 2"))


@pytest.mark.parametrize(
    "note", ["a` <b>x</b> `b", "``a`<i>", "`a``b` & *c* [d](e) _f_", "`--a`--b ` ` @c :d:"]
)
def test_flags_are_code_and_other_words_stay_text(tmp_path, note):
    about = DATA | {"fingerprint": "0", "notes": [note]}
    blocks = MarkdownIt().parse(card_of(write_study(tmp_path, [figures(0.81, 0.54)], data=about)))
    parts = [part for block in blocks for part in block.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline"}
    assert "--hide-labels" in [part.content for part in parts if part.type == "code_inline"]
    assert not any("--hide" in part.content for part in parts if part.type == "text")
    assert note.replace("`", "") in "".join(part.content for part in parts).replace("`", "")
