"""Finding fonts for users' labels in scripts that Matplotlib's own font lacks, such as Chinese."""

from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text

_PLACEHOLDERS = "Last Resort"  # a font that has a box for every character


def make_legible(text: Text) -> None:
    """Add the installed fonts that the text needs. A character that none has becomes its code, as U+5973."""
    unusual = {character for character in text.get_text() if not " " <= character <= "~"} - {"\n"}
    if not unusual:
        return
    own_font = font_manager.findfont(text.get_fontproperties())
    families = {each: _family_with(each) for each in sorted(unusual) if not _has(own_font, each)}
    codes = {ord(each): f"[U+{ord(each):04X}]" for each, family in families.items() if family is None}
    text.set_text(text.get_text().translate(codes))
    text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, families.values())])))


@cache
def _family_with(character: str) -> str | None:
    upright = [
        font for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)
    ]
    for font in sorted(upright, key=lambda font: font.name):
        if not font.name.startswith(_PLACEHOLDERS) and _has(font.fname, character):
            return font.name
    return None


def _has(font_file: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(font_file).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # Matplotlib's list may hold a font that has since been removed
        return False
