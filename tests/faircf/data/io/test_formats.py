"""A table as people save it reads like the clean one, or the error names the line and the cause."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faircf.data import open_table, write_csv
from faircf.errors import InputError

CLEAN = "user,item,rating\n007,038550120X,4\nNA,null,3\n7,Köln,5\n"
ROWS = [["007", "038550120X", "4"], ["NA", "null", "3"], ["7", "Köln", "5"]]
JSON_LINES = """{"user": "007", "item": "038550120X", "rating": 4}
{"rating": 3, "item": "null", "user": "NA"}
{"user": 7, "item": "K\\u00f6ln", "rating": "5"}
"""


def read_table(source, **options):
    table = open_table(source, **options)
    return pd.DataFrame({name: list(table.text(i)) for i, name in enumerate(table.names)})


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "::", "  ", " , ", "\u00a0,")),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n \n"),
        CLEAN.rstrip(),
        "Ratings, March\nUser,alice\n2024,export\n\n" + CLEAN,
        "Ratings, March\nMade by us, for you\n" + CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + "Total,,12\n",
        CLEAN + "# 3 rows\n",
        CLEAN.replace("NA,", "\ufeffuser,item,rating\nNA,"),
        CLEAN.replace("4\n", "4,,\n"),
        CLEAN.replace("007", '="007"'),
        CLEAN.replace("007", '"007" '),
        CLEAN.replace("ö", "o\u0308"),
        CLEAN.replace(",", "\t").replace("user", "user:token").replace("rating", "rating:float"),
        gzip.compress(CLEAN.encode(), mtime=0),
        JSON_LINES,
        f"// exported today\n{JSON_LINES}",
        f"```csv\n{CLEAN}```\n",
        gzip.compress(("\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n")).encode(), mtime=0),
    ],
    ids=lambda _: "",
)
def test_a_saved_file_reads_like_the_clean_one(saved, content):
    frame = read_table(saved(content))
    assert list(frame.columns) == ["user", "item", "rating"]
    assert frame.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=rf"line {4 if encoding == 'cp1252' else 1}: .*--encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding).to_numpy().tolist() == ROWS
    with pytest.raises(InputError, match="not a known text encoding"):
        read_table(path, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "is empty"),
        ("user\n1\n2\n", "has one column"),
        (CLEAN + "8,9,3,5\n", "line 5: the row has 4 cells"),
        (CLEAN.replace("null", '"null'), "line 3: a quote opens a cell"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        (b"PAR1 cut short", "cannot be read"),
        (b"PK\x03\x04 cut short", "cannot be read"),
        (b"\xd0\xcf\x11\xe0", "Save it as plain .xlsx"),
        (JSON_LINES + '{"user": 8,', "line 4: JSON is read as one whole object a line"),
        ('[{"user": 7, "item": 1}]', "lines=True"),
        ('{"user": {"0": 7}, "item": {"0": 1}}', "lines=True"),
        ("x," * 600_000, "characters at most"),
    ],
    ids=lambda _: "",
)
def test_a_broken_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize("names", [['"weird al" yankovic', "b"], ['"heroes', 'maxi 12"']])
def test_a_stray_quote_between_tabs_is_text(saved, names):
    frame = read_table(saved("user\titem\n" + "".join(f"1\t{name}\n" for name in names)))
    assert frame.item.tolist() == names


def test_lines_are_counted_through_blank_rows_and_breaks_in_quotes(saved):
    table = open_table(saved('Title\n\nuser,rating,text\n1,4,"a\nb"\n\n2,four,c\n'))
    with pytest.raises(
        InputError, match=r"table\.csv, line 7: 'four' in the column 'rating' is not a number"
    ):
        table.numbers(1)
    assert table.counts == {"rows_above_header": 1, "blank_rows": 1}


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2,\n3,4,5\n6,7,8\n", ["1", "2", "3"], 3),
        ("ann,tea\nann,jam\nbob,tea\n", ["1", "2"], 3),
        ("wer,was\nann,jam\nbob,tea\n", ["wer", "was"], 2),
        (",0,1\nu1,.5,.2\nu2,.1,.3\n", ["", "0", "1"], 2),
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(saved, content, names, rows):
    table = open_table(saved(content))
    assert (table.names, len(table)) == (names, rows)


def column_of(saved, cells, separator=";"):
    return open_table(
        saved(f"user{separator}rating\n" + "".join(f'u{separator}"{cell}"\n' for cell in cells))
    )


@pytest.mark.parametrize(
    ("cells", "separator", "decimal", "values"),
    [
        (["3,5", "4", "n/a", ""], ";", None, [3.5, 4, np.nan, np.nan]),
        (["1.234", "3,5"], ";", None, [1234, 3.5]),
        (["1,234", "3,5"], ";", None, [1.234, 3.5]),
        (["1,234", "3.5"], ";", None, [1234, 3.5]),
        (["1.234", "7"], ",", None, [1.234, 7]),
        (["1,234", "7"], ";", ".", [1234, 7]),
        (["1,234", "7"], ";", ",", [1.234, 7]),
        (["1\u00a0234,5", "−2", "1E2", ",5", "３"], ";", None, [1234.5, -2, 100, 0.5, 3]),
        (["TRUE", "false"], ",", None, [1, 0]),
    ],
)
def test_numbers(saved, cells, separator, decimal, values):
    np.testing.assert_array_equal(column_of(saved, cells, separator).numbers(1, decimal), values)


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ";"), ("1.234", ";"), ("1,234", ",")])
def test_a_number_with_two_readings_is_refused(saved, cell, separator):
    with pytest.raises(InputError, match=r"line 3: .* two ways. Pass --decimal"):
        column_of(saved, ["7", cell], separator).numbers(1)


@pytest.mark.parametrize(
    ("cells", "layout"),
    [
        (["2024-02-01", "2024-02-13T01:00:00+01:00"], None),
        (["01.02.2024", "13.02.2024"], None),
        (["01/02/2024", "13/02/2024"], None),
        (["2/1/2024", "2/13/2024"], None),
        (["2024/02/01", "2024/02/13"], None),
        (["Feb 1, 2024", "Feb 13, 2024"], None),
        (["1706745600", "1707782400"], None),
        (["01-02-24", "13-02-24"], "%d-%m-%y"),
    ],
)
def test_times(saved, cells, layout):
    assert column_of(saved, cells).times(1, layout, None).tolist() == [1706745600, 1707782400]


def test_a_date_with_two_readings_is_refused(saved):
    with pytest.raises(InputError, match=r"line 3: '01/02/2024' .* day or the month first"):
        column_of(saved, ["01/01/2024", "01/02/2024"]).times(1, None, None)


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["7.0", "1007.0"], ["7", "1007"]),
        (["7", "1,007"], ["7", "1007"]),
        (["007", "1.000"], ["007", "1000"]),
        (["99999", "1e+05"], ["99999", "100000"]),
        (["1.0", "1.10", "1.1"], ["1.0", "1.10", "1.1"]),
        (["7", "7.0", "007"], ["7", "7.0", "007"]),
    ],
)
def test_ids_lose_a_number_format_only_where_no_two_become_one(saved, cells, ids):
    assert column_of(saved, cells).ids(1).tolist() == ids


def test_an_id_that_a_spreadsheet_rounded_is_refused(saved):
    with pytest.raises(InputError, match=r"line 3: .* rounded"):
        column_of(saved, ["12", "9,78014E+12"]).ids(1)


def test_typed_cells_become_the_text_that_a_csv_would_hold(tmp_path):
    frame = pd.DataFrame(
        {"user": [12345678901234.0, np.nan], "item": pd.Categorical(["a", None]), "none": None}
    )
    frame.to_parquet(tmp_path / "table")
    for source in (frame, tmp_path / "table"):
        assert read_table(source).to_numpy().tolist() == [["12345678901234", "a", ""], ["", "", ""]]
    mixed = pd.DataFrame({"item": [7.0, "007", None]}, index=pd.Index([1, 2, 3], name="user"))
    assert read_table(mixed).to_numpy().tolist() == [["1", "7"], ["2", "007"], ["3", ""]]


def test_a_nested_parquet_column_is_refused_only_when_it_is_read(tmp_path):
    pd.DataFrame({"user": ["a"], "tags": [["x", "y"]], "more": [{"n": 1}]}).to_parquet(tmp_path / "table")
    table = open_table(tmp_path / "table")
    assert table.ids(0).tolist() == ["a"]
    with pytest.raises(InputError, match="'tags' holds lists"):
        table.text(1)
    with pytest.raises(InputError, match="'more' holds neither text nor numbers"):
        table.text(2)


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    frame = pd.DataFrame({"user": ["a", "b", "c"], "gender": ["F", "F", "M"]})
    frame.to_parquet(folder := tmp_path / "users", partition_cols=["gender"])
    (folder / "_SUCCESS").touch()
    assert read_table(folder).to_numpy().tolist() == frame.to_numpy().tolist()
    pd.DataFrame({"item": [1]}).to_parquet(folder / "items.parquet")
    with pytest.raises(InputError, match="different columns"):
        open_table(folder)
    (folder / "notes.csv").touch()
    with pytest.raises(InputError, match="nor a folder of Parquet parts"):
        open_table(folder)


def test_ids_that_pandas_stores_as_a_range_are_a_column(tmp_path):
    pd.DataFrame({"gender": ["F", "M"]}, pd.RangeIndex(7, 11, 2, name="user")).to_parquet(tmp_path / "users")
    assert read_table(tmp_path / "users").to_numpy().tolist() == [["7", "F"], ["9", "M"]]


def test_a_workbook_gives_the_sheet_with_the_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["About", "this export"])
    sheet = book.create_sheet("March")
    for row in (["Ratings"], [], ["user", "item", "rating"], [7, "038550120X", 4.0], *ROWS[1:]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(path)
    assert read_table(path).to_numpy().tolist() == ROWS
    book.copy_worksheet(sheet).title = "April"
    book.save(path)
    with pytest.raises(InputError, match=r"March, April. Choose with --sheet"):
        read_table(path)
    assert open_table(path, sheet="april").where(0) == "book.xlsx [April], row 4"


cell = st.text("ab0 ,;|:\"'\nö#", max_size=6).map(lambda text: f"x{text}x")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(cell, cell, st.integers(-400, 400).map(lambda n: n / 4)), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from(".,"),
    above=st.sampled_from(["", "\ufeff", "An export; of ratings\n\n"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(
    tmp_path_factory, rows, separator, ending, quoting, mark, above
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([("User", "Item", "Rating"), *((u, i, str(r).replace(".", mark)) for u, i, r in rows)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((above + text.getvalue()).encode())
    table = open_table(path)
    assert list(zip(table.ids(0), table.ids(1), table.numbers(2), strict=True)) == rows


def test_text_in_a_written_csv_is_never_a_formula(tmp_path):
    frame = pd.DataFrame(
        {"=name": ["=1+1", " @a", "-x", "plain"], "number": [-1.5, 2, 3, 4], "any": [-1, "+b", None, 0]}
    )
    write_csv(frame, tmp_path / "out.csv")
    expected = "'=name,number,any\n'=1+1,-1.5,-1\n' @a,2.0,'+b\n'-x,3.0,\nplain,4.0,0\n"
    assert (tmp_path / "out.csv").read_text() == expected
    assert frame.iloc[0, 0] == "=1+1"
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_a_lone_carriage_return_starts_no_row_in_a_written_csv(tmp_path):
    write_csv(pd.DataFrame({"item": ["a\r=1+1", "b"], "score": [1.5, 2]}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["item", "score"], ["a\r=1+1", "1.5"], ["b", "2.0"]]
