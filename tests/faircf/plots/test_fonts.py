import warnings

import pytest
from matplotlib.figure import Figure

from faircf.plots import fonts
from faircf.plots.style import png


def drawn(name):
    """The name as a legend shows it. Drawing it must give no warning."""
    figure = Figure(figsize=(2, 1))
    axes = figure.subplots()
    axes.plot([], [], label=name)
    legend = axes.legend()
    figure.suptitle(name)
    with warnings.catch_warnings(action="error"):
        png(figure)
    return legend.get_texts()[0]


@pytest.mark.parametrize("name", ["女性", "여성", "หญิง", "महिला", "a\tb"])
def test_any_script_is_drawn_or_given_by_its_codes_with_no_warning(name, caplog):
    shown = drawn(name).get_text()
    assert all(each in shown or f"[U+{ord(each):04X}]" in shown for each in name)
    assert not caplog.records


def test_another_installed_font_stands_in():
    # Of the fonts that come with Matplotlib, STIX has this letter and DejaVu Sans does not.
    text = drawn("β \u2130\U0001d49c")
    assert text.get_text() == "β \u2130\U0001d49c"
    assert fonts._family_with("\U0001d49c") in text.get_fontfamily()


def test_a_character_that_no_font_has_becomes_its_code():
    assert drawn("a\U0003fffd").get_text() == "a[U+3FFFD]"
