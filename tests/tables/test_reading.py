import contextlib
import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from akci.errors import InputError
from akci.tables.reading import read_table
from akci.tables.table import as_table
from damage import damage

CLEAN = pd.DataFrame(
    {
        "dose": [1.5, 2.25, np.nan, 1234.5, -3.0, 0.125],
        "site": ["north", "south", "north", None, "south", "north"],
        "count": [1000, 20, 3, 45000, 5, 6],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",")


def read(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


def assert_clean(frame):
    found, expected = as_table(frame), as_table(CLEAN)
    assert (found.names, found.categorical) == (expected.names, expected.categorical)
    assert_allclose(found.values, expected.values)


SAVED = {
    "plain": CSV,
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "tabs and stars": CLEAN.to_csv(index=False, sep="\t", na_rep="*"),
    "aligned": CLEAN.fillna({"site": "NA"}).to_string(index=False),
    "spaces and decimal commas": CLEAN.to_csv(index=False, sep=" ", decimal=",", na_rep="NA"),
    "numpy header": "# " + CLEAN.to_csv(index=False, sep=" ", na_rep="nan"),
    "semicolons": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5").replace("45000", "45.000"),
    "thousands commas": CSV.replace("45000", '"45,000"'),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Trial 7, final results\nExported,2024\n\n" + CSV,
    "padded title": "Trial 7,,\n,,\n" + CSV,
    "title with an open quote": 'Pipes of 5" bore\n' + CSV,
    "group headings": "Input,,Output\n" + CSV,
    "units": f"{HEADER}\nmg,,cells\n{BODY}",
    "empty rows": "\n" + CSV.replace("\n", "\n\n,,\n  \n"),
    "comments": "# made by, or for, us\n" + CSV.replace("\n-3.0", "\n# second batch\n-3.0"),
    "total and footnote": CSV + "Total,,46034\n\nSource: our own records\n",
    "two summaries": CSV + "Mean,,7672\nSD,,18290\n",
    "total in the second column": CSV + ",Summe,46034\n",
    "ruled lines": f"{HEADER}\n---,---,---\n{BODY}",
    "a row that is commented out": CSV.replace("\n-3.0", "\n# 7,south,1\n-3.0"),
    "survey questions below the header": f"{HEADER}\nHow much?,Where?,How many?\nQ1,Q2,Q3\n{BODY}",
    "saved index": CLEAN.to_csv(),
    "index saved twice": CLEAN.rename_axis("Unnamed: 0").to_csv(),
    "R row names": CLEAN.to_csv(sep=" ", index_label=False, na_rep="NA"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "spaces after separators": CSV.replace(",", " , "),
    "capitals": CSV.replace("south", "South", 1).replace("north", "NORTH", 1),
}


@pytest.mark.parametrize("style", SAVED)
def test_text_as_people_save_it(tmp_path, style):
    assert_clean(read(tmp_path, SAVED[style]))


def test_gzip_and_a_named_encoding(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CSV.encode()), "table.csv.gz"))
    assert_clean(read(tmp_path, CSV.encode("utf-16"), encoding="utf-16"))


def test_parquet(tmp_path):
    CLEAN.set_axis(list("abcdef")).to_parquet(tmp_path / "table.parquet")
    assert_clean(read_table(tmp_path / "table.parquet"))


def test_a_workbook_with_a_cover_a_title_and_margins(tmp_path):
    path = tmp_path / "table.XLSX"
    with pd.ExcelWriter(path, engine="openpyxl") as workbook:
        pd.DataFrame({"About": ["A trial"]}).to_excel(workbook, sheet_name="Cover", index=False)
        CLEAN.to_excel(workbook, sheet_name="Data", startrow=3, startcol=1, na_rep="n/a")
        workbook.sheets["Data"]["A1"] = "Trial 7"
    assert_clean(read_table(path))
    assert read_table(path, sheet="Cover").columns.tolist() == ["About"]
    with pytest.raises(InputError, match=r"\['Cover', 'Data'\]"):
        read_table(path, sheet="Results")


def test_a_file_without_a_header_loses_no_row(tmp_path):
    frame = read(tmp_path, BODY)
    assert frame.columns.tolist() == ["X1", "X2", "X3"]
    assert_clean(frame.set_axis(CLEAN.columns, axis=1))
    assert "--header-line" in frame.attrs["notes"][0]


@pytest.mark.parametrize("names", [["0", "1", "2"], ["age", "2019", "2024"], ["NA", "K", "CL"]])
def test_headers_that_look_like_data(tmp_path, names):
    frame = read(tmp_path, ",".join(names) + "\n0.5,7,1\n0.25,3,9\n4,4,4\n")
    assert (frame.columns.tolist(), len(frame)) == (names, 3)


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n" + "1.5,a;b\n" * 5,
        "x y\n" + "1,5 2,5\n" * 5,
        "Plots, rows, beds\nx;y\n" + "1,5;2,5\n" * 5,
        "Our plots\nx, y\n" + "1.5, 2.5\n" * 5,
    ],
)
def test_a_rival_separator_on_every_line(tmp_path, content):
    frame = read(tmp_path, content)
    assert (frame.columns.tolist(), frame["x"].tolist()) == (["x", "y"], [1.5] * 5)


def test_labels_whose_case_matters_stay_apart(tmp_path):
    frame = read(tmp_path, "gene,pain\nAA,None\nAa,mild\naa,None\n")
    assert frame.to_dict("list") == {"gene": ["AA", "Aa", "aa"], "pain": ["None", "mild", "None"]}


def test_picking_dropping_and_marking(tmp_path):
    dirty = CSV.replace("2.25", "oops")
    assert read(tmp_path, dirty, drop=["dose"]).columns.tolist() == ["site", "count"]
    table = as_table(
        read(tmp_path, dirty, columns=["count", "dose"], categorical=["count", "dose"])
    )
    assert (table.names, table.categorical) == (("count", "dose"), (True, True))


@pytest.mark.parametrize("label", ["---", "# 12"])
def test_a_label_that_looks_like_an_aside_keeps_its_row(tmp_path, label):
    frame = read(tmp_path, f"# of site,b\nMain,1\n{label},2\nMain,3\n")
    assert frame.to_dict("list") == {"# of site": ["Main", label, "Main"], "b": [1, 2, 3]}


def test_a_last_row_with_the_code_sd_is_data(tmp_path):
    assert read(tmp_path, "state,b\nND,1\nNE,2\nSD,3\n").state.tolist() == ["ND", "NE", "SD"]


def test_marked_codes_stay_apart_though_they_are_equal_as_numbers(tmp_path):
    content = "code,region\n250.1,1\n250.10,2\n01,1\n1,2\n"
    frame = read(tmp_path, content, categorical=["code", "region"])
    assert frame.to_dict("list") == {"code": ["250.1", "250.10", "01", "1"], "region": [1, 2, 1, 2]}


@pytest.mark.parametrize(("separator", "unit"), [(";", ""), ("\t", ""), (";", " €")])
def test_an_ambiguous_mark_is_asked_about(tmp_path, separator, unit):
    content = "a;b\n" + "1.250;1\n999;5\n2.500;2\n".replace(";", f"{unit};")
    content = content.replace(";", separator)
    with pytest.raises(InputError, match="'a'.*'1.250'.*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=",")["a"].tolist() == [1250, 999, 2500]
    assert read(tmp_path, content, decimal=".")["a"].tolist() == [1.25, 999, 2.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CSV.replace("2.25", "oops"), "'dose' holds numbers, but line 5 has 'oops'"),
        (CSV.replace("1.5", "oops"), "line 2 has 'oops'"),
        (CSV.replace("2.25", "inf"), "'dose' is infinite in line 3"),
        (CSV.replace("2.25", "2,25"), "line 3 has more cells"),
        (CSV.replace("2.25,", ""), "line 3 has 2 cells"),
        (CSV.replace("2.25", '"2.25'), "stray quote"),
        (CSV.replace("count", "dose"), "2 columns are named 'dose'"),
        (CSV.replace("north", "nörth").encode("cp1252"), "--encoding"),
        (HEADER, "no rows"),
        ("", "empty"),
    ],
)
def test_faults_name_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot read .*absent.csv"):
        read_table(tmp_path / "absent.csv")


def test_damaged_files_give_a_table_or_a_clear_error(tmp_path):
    CLEAN.to_parquet(tmp_path / "table.parquet")
    CLEAN.to_excel(tmp_path / "table.xlsx")
    samples = [("table.csv", text.encode()) for text in SAVED.values()]
    samples += [("table.csv.gz", gzip.compress(CSV.encode()))]
    samples += [(name, (tmp_path / name).read_bytes()) for name in ("table.parquet", "table.xlsx")]
    outcomes = []
    for name, content in samples:
        for damaged in damage(content, 6):
            outcomes.append("refused")
            with contextlib.suppress(InputError):
                as_table(read(tmp_path, damaged, name))
                outcomes[-1] = "read"
    assert set(outcomes) == {"read", "refused"}
