"""Users' files, as people save them."""

import csv
import gzip
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pillow_heif
import pytest
import scipy.io
import scipy.sparse as sp
from helpers import write_images
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tlcore.adapt import Columns
from tlcore.adapt.columns.cells import Cells
from tlcore.adapt.columns.numbers import numerals, numerals_of
from tlcore.adapt.columns.pipeline import learn_pipeline
from tlcore.adapt.columns.words import split_words
from tlcore.adapt.reading import base
from tlcore.adapt.reading.base import UserDomain
from tlcore.adapt.reading.domains import read_domain, read_domains
from tlcore.data.cache import DataError
from tlcore.data.images import read_image

CLEAN = "id,size,mass,label\n007,1.5,1200,café\n008,,3.25,tea\n009,-2,4,café\n"
VALUES = [[1200, 1.5], [3.25, np.nan], [4, -2]]


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def learn(*paths, **options):
    """The last file's domain and features, and the pipeline. Of several files, the last is the target."""
    columns, n_sources = Columns(**options), max(1, len(paths) - 1)
    domains = read_domains(paths[:n_sources], paths[-1] if len(paths) > 1 else None, columns)
    pipeline, parts = learn_pipeline(domains, n_sources, columns, "dinov2", "cpu")
    return domains[-1], parts[-1].only, pipeline


def read(path, content, **options):
    return learn(write(path, content), **options)


def column(folder, source, target, **options):
    """The same for one column x, given by its cells in a source and in a target."""
    rows = "".join(f"{cell};{'ab'[number % 2]}\n" for number, cell in enumerate(source))
    files = write(folder / "s.csv", f"x;label\n{rows}"), write(folder / "t.csv", "\n".join(["x", *target]))
    return learn(*files, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200", '"$1,200.00"').replace(",,", ",n/a,").replace("-2", "−2"),
        CLEAN.replace(",", " , ").replace("label", "Label").replace("id", "ID"),
        CLEAN.replace("\n", ",,\n"),
        "Samples, by site,,\n\n" + CLEAN.replace("\n008", "\n,,,\n\n008") + "\n\n",
        CLEAN + "Total,-0.5,1207.25,\n",
        CLEAN.replace("1200", "1200 kg").replace("3.25", "3.25 kg").replace(",4,", ",4kg,"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("\n", "\n,-,-,\n", 1),
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_saved_forms_give_the_clean_result(content, tmp_path):
    domain, table, _ = read(tmp_path / "x.CSV", content)
    assert (domain.ids, domain.labels) == (["007", "008", "009"], ["café", "tea", "café"])
    np.testing.assert_array_equal(table, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,label\n", "no rows"),
        ("a,b\n1,2\n", "no 'label'; it holds 'a', 'b'"),
        ("a,A,label\n1,2,x\n", "two columns"),
        ("a,label\n1,x\n2,y,3\n", "row 3"),
        ("a,label\n1,x\n2,y\n<5,y\n", "row 4, column 'a': '<5'"),
        ("a;label\n1,234;x\n5;y\n", "decimal comma or a thousands"),
        ("a,label\n1e999,x\n1,y\n", "infinite"),
        ('a,label\n1,"x\n2,y\n', "not a regular table"),
        ("1.5,2,low\n3,4,high\n", "no header.*Add a first row"),
        ("a,label\n1,NA\n2,x\n3,y\n", "--class 'NA' or --missing 'NA'"),
        ("a,label\n1 kg,x\n900 g,y\n", "row 3.*is in 'g'"),
        ("a,label\n5k,x\n900,y\n", "row 3.*has no unit"),
        ("a,label\n01/02/2024,x\n03/04/2024,y\n", "row 2.*--date-order"),
        ("a,label\n" + "".join(f"1,{n / 7}\n" for n in range(30)), "amounts, not classes"),
        (bytes(range(256)), "not text"),
    ],
)
def test_bad_tables_name_the_file_and_the_cause(content, message, tmp_path):
    with pytest.raises(DataError, match=rf"x\.csv.*{message}"):
        read(tmp_path / "x.csv", content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.text('ab,;"\n é', min_size=1)), min_size=2), st.sampled_from(",;\t|")
)
def test_any_written_table_reads_back(tmp_path, rows, separator):
    with (tmp_path / "x.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator).writerows([("value", "label"), *rows])
    domain = read_domain(tmp_path / "x.csv", Columns(), labelled=False)
    assert list(map(float, domain.values.value)) == [value for value, _ in rows]
    assert domain.labels == [label.strip() for _, label in rows]


@pytest.mark.parametrize(
    ("source", "target", "expected", "options"),
    [
        (["950,5", "1.200,5"], ["900", "1.300"], [900, 1300], {}),
        (["950.5", "1,200.5"], ["900", "1,300"], [900, 1300], {}),
        (["1.250", "2.500"], ["1.300"], [1.3], {}),
        (["900", "1.200"], ["1.300"], [1300], {"decimal": ","}),
        (["10%", "80%"], ["0.1", "0.85"], [0.1, 0.85], {}),
        (["10%", "80%"], ["40", "85%"], [40, 85], {}),
        (["0.1", "0.8"], ["10%", "85%"], [0.1, 0.85], {}),
        (["$5", "$1,200.00"], ["($3.50)", "-$2"], [-3.5, -2], {}),
        (["Yes", "no"], ["TRUE", "0", "n/a"], [1, 0, np.nan], {}),
        (["1", "-9"], ["-9", "2"], [np.nan, 2], {"missing": ["-9"]}),
        (["13/01/1970", "14/01/1970"], ["02/01/70"], [1], {}),
        (["01/13/1970", "01/14/1970"], ["02/01/1970 12:00"], [31.5], {}),
        (["1970-01-01", "3 Jan 1970"], ["02.01.1970", "January 5, 1970"], [1, 4], {}),
        (["01/02/1970", "01/03/1970"], ["01/04/1970"], [3], {"date_order": "mdy"}),
    ],
)
def test_a_format_is_learnt_from_all_domains_and_kept(source, target, expected, options, tmp_path):
    domain, table, pipeline = column(tmp_path, source, target, **options)
    np.testing.assert_allclose(table.x, expected)
    np.testing.assert_allclose(pipeline(domain, Columns(missing=options.get("missing", ()))).values.x, expected)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (["1 kg", "8 kg"], ["1000 g"], r"t\.csv, row 2.*'g'.*'kg'"),
        (["$1", "$8"], ["€3"], r"t\.csv, row 2.*'€'"),
        (["900", "1.200"], ["800"], r"s\.csv, row 3.*--decimal"),
        (["1", "2"], ["low", "high"], r"t\.csv, row 2.*--role 'x=category'"),
    ],
)
def test_domains_that_disagree_stop_the_job(source, target, message, tmp_path):
    with pytest.raises(DataError, match=message):
        column(tmp_path, source, target)


def test_a_later_file_cannot_change_how_a_cell_is_read(tmp_path):
    pipeline = column(tmp_path, ["950,5", "1.200,5"], ["900"])[2]
    later = read_domain(write(tmp_path / "n.csv", "x\n1.300\n2.5\n"), Columns(), labelled=False)
    with pytest.raises(DataError, match=r"row 2.*--decimal"):
        pipeline(later, Columns())
    assert pipeline(later, Columns(decimal=".")).values.x.tolist() == [1.3, 2.5]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6), st.booleans(), st.booleans())
def test_any_amount_reads_back_in_either_convention(tmp_path, cents, comma, grouped):
    def spell(amount):
        text = format(amount / 100, ",.2f" if grouped else ".2f")
        return text.translate(str.maketrans(",.", ".,")) if comma else text

    table = column(tmp_path, [spell(150), spell(250)], list(map(spell, cents)))[1]
    assert table.x.tolist() == [amount / 100 for amount in cents]


def test_each_column_gets_its_role(tmp_path):
    n = np.arange(24)
    table = pd.DataFrame(
        {
            "sample": n + 5, "patient_id": n**2, "customerId": 900 - n**2, "store_id": n % 3, "valid": n % 2,
            "UV index": n % 5, "plan": np.resize(["Basic", "basic ", "Gold"], 24), "zip": n % 4,
            "paid": np.resize(["yes", "no"], 24), "code": [f"k{i * 7}x" for i in n],
            "since": [f"2020-01-{i + 1:02}" for i in n], "remark": [f"a note on case {i}" for i in n], "label": n % 2,
        }
    )  # fmt: skip
    schema = read(tmp_path / "x.csv", table.to_csv(), roles=["zip=category"])[2].schema
    assert {name: feature.role for name, feature in schema.features.items()} == {
        "valid": "number", "uv index": "number", "plan": "category", "zip": "category", "paid": "yes or no",
        "since": "date", "remark": "text",
    }  # fmt: skip
    assert schema.features["plan"].known == {"basic", "gold"}
    assert schema.describe().keys() == {"", *table}


def test_ids_are_unique_and_options_name_columns(tmp_path):
    content = "id,x,label\n7,1,a\n7,5,b\n"
    domain = read(tmp_path / "x.csv", content)[0]
    assert (domain.ids, "has repeats" in domain.notes[0]) == (["1", "2"], True)
    with pytest.raises(DataError, match=r"row 3.*must be unique"):
        learn(tmp_path / "x.csv", tmp_path / "x.csv", id="id")
    for options in ({"ignore": ["z"]}, {"text": "z"}, {"id": "z"}, {"roles": ["z=number"]}):
        with pytest.raises(DataError, match="has no 'z'"):
            learn(tmp_path / "x.csv", **options)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("x.tsv", 'text\tlabel\n"one\ta\ntwo\tb\n9" bowl\ta\n', ['"one', "two", '9" bowl']),
        ("x.tsv", 'text\tlabel\n"one\ta\ntwo\tb\nsize 9"\ta\n', ['"one', "two", 'size 9"']),
        ("x.tsv", 'text\tlabel\n"one\ntwo"\ta\n', ["one\ntwo"]),
        ("x.csv", "text\none, two\n\ntext\nTotal\n\n", ["one, two", "", "text", "Total"]),
        ("x.csv", "n,text,class\n1,cap,a\n2,label,a\n", ["cap", "label"]),
    ],
)
def test_no_row_is_lost(name, content, texts, tmp_path):
    assert (
        read_domain(write(tmp_path / name, content), Columns(text="text"), labelled=False).values.text.tolist() == texts
    )


def test_labels_are_matched_across_spellings(tmp_path):
    source = write(tmp_path / "s.csv", "y,label\n1,07\n2,caf\u00e9\n4,NA\n8,?\n")
    target = write(tmp_path / "t.csv", "y,class\n1,7.0\n2,CAFE\u0301\n4,NA\n8,n/a\n")
    domain, table, _ = learn(source, target, classes=["NA"], missing=["?"])
    assert (domain.labels, list(table)) == (["07", "caf\u00e9", "NA", ""], ["y"])
    assert learn(source, write(target, "y\n1\n"), missing=["NA", "?"])[0].labels == [""]


def test_an_encoding_is_named_and_can_be_given(tmp_path):
    content = "x,label\n1,猫\n2,犬\n".encode("shift_jis")
    assert "windows-1252, which is a guess" in read(tmp_path / "x.csv", content)[0].notes[0]
    assert read(tmp_path / "x.csv", content, encoding="shift_jis")[0].labels == ["猫", "犬"]


def test_words_in_any_script():
    assert split_words("किराया रेल") == ["किराया", "रेल"]
    assert {"อา", "หา"} <= set(split_words("อาหารอร่อย"))
    assert split_words("ＣＡＦＥ\u0301 👍") == ["café", "👍"]


def test_every_form_of_a_mixed_table_gives_one_result(tmp_path):
    table = pd.DataFrame(
        {
            "id": ["a", "b", "c", "d"],
            "size": [1.234, np.nan, 900, 2.5],
            "plan": ["gold", "basic", None, "gold"],
            "paid": [True, False, True, False],
            "since": pd.to_datetime(["2020-01-02", "2021-03-04", "2022-05-06", "2023-07-18"]),
            "label": [1, 2, 1, 2],
        }
    )
    table.to_csv(tmp_path / "x.csv", index=False)
    table.to_csv(tmp_path / "x.tsv.gz", index=False, sep="\t", decimal=",", date_format="%d/%m/%Y")
    table.to_excel(tmp_path / "x.xlsx", index=False, startrow=2, startcol=1)
    table.to_parquet(tmp_path / "x.parquet")
    for name, lines in (("x.jsonl", True), ("x.jsonl.gz", True), ("x.json", False)):
        table.to_json(tmp_path / name, orient="records", lines=lines, date_format="iso")
    clean = learn(tmp_path / "x.csv")
    for file in tmp_path.iterdir():
        domain, found, _ = learn(file)
        assert (domain.ids, domain.labels) == (clean[0].ids, clean[0].labels), file
        pd.testing.assert_frame_equal(found, clean[1], obj=file.name)


def test_files_of_arrays(tmp_path):
    X, labels = np.arange(6.0).reshape(3, 2) ** 2, [1.0, 2.0, np.nan]
    pd.DataFrame({"embedding": list(X), "label": labels}).to_parquet(tmp_path / "x.parquet")
    np.savez(tmp_path / "x.npz", X=X, y=[b"1", b"2", b""])
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "x_labels.npy", labels)
    scipy.io.savemat(tmp_path / "x.mat", {"fts": sp.csc_array(X), "labels": np.array(["1", "2", ""], object)})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as stored:  # MATLAB stores by columns
        for name, array in {"X": X.T, "y": np.array([labels])}.items():
            stored.create_dataset(name, data=array).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "new.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for name in ("x.parquet", "x.npz", "x.npy", "x.mat", "new.mat"):
        domain, found, _ = learn(tmp_path / name)
        assert domain.labels == ["1", "2", ""]
        np.testing.assert_array_equal(found.toarray() if sp.issparse(found) else found, X)
    for suffix in ("parquet", "npz", "npy", "mat", "xlsx", "csv.gz"):
        with pytest.raises(DataError, match=rf"Cannot read .*bad\.{suffix}"):
            read(tmp_path / f"bad.{suffix}", "not what it says")


def test_a_gzip_file_is_limited_by_what_it_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MAX_BYTES", 1000)
    with pytest.raises(DataError, match="past the limit"):
        read(tmp_path / "x.csv.gz", gzip.compress(b"x,label\n" + b"1,a\n" * 1000))


def test_folders(tmp_path, monkeypatch):
    write_images(tmp_path / "a", ["wrap/images/cat", "wrap/images/images", "wrap/images/cat/day1"], 1)
    for folder in ("cat", "images", "cat/day1"):
        (tmp_path / f"a/wrap/images/{folder}/0.txt").write_text("a caption")
    (tmp_path / "a/README.txt").write_text("notes")
    domain = read_domain(tmp_path / "a", Columns(), labelled=True)
    assert (domain.kind, domain.labels, len(domain.notes)) == ("images", ["cat", "cat", "images"], 1)
    write_images(tmp_path / "b", ["train/cat", "test/cat"], 1)
    (tmp_path / "c").mkdir()
    for folder, message in {"b": "folders within folders", "b/train/cat": "no subfolders", "c": "no images"}.items():
        with pytest.raises(DataError, match=message):
            read_domain(tmp_path / folder, Columns(), labelled=True)
    assert read_domains([tmp_path / "a"], tmp_path / "b", Columns())[-1].labels == ["cat", "cat"]
    monkeypatch.setattr(base, "MAX_ROWS", 1)
    with pytest.raises(DataError, match="past the limit"):
        read_domain(tmp_path / "a", Columns(), labelled=True)


@pytest.mark.parametrize("content", ["a b/0.jpg 1\nc/0.jpg 2\n", "file,label\na b/0.jpg,1\nc\\0.jpg,2\n"])
def test_lists_of_images(content, tmp_path):
    write_images(tmp_path, ["a b", "c"], 1)
    domain = read_domain(write(tmp_path / "list.txt", content), Columns(), labelled=True)
    assert (domain.values, domain.labels) == ([tmp_path / "a b/0.jpg", tmp_path / "c/0.jpg"], ["1", "2"])
    (tmp_path / "c/0.jpg").unlink()
    with pytest.raises(DataError, match="there is no image"):
        read_domain(tmp_path / "list.txt", Columns(), labelled=True)


def test_deep_and_heic_images_look_like_their_bytes(tmp_path):
    ramp = np.tile(np.linspace(0, 255, 32), (32, 1))
    deep = {"float": (ramp / 255, "f4"), "10": (4 * ramp, "u2"), "16": (257 * ramp, "u2"), "32": (ramp * 2**20, "i4")}
    for name, (pixels, kind) in (deep | {"signed": (ramp - 100, "f4")}).items():
        Image.fromarray(pixels.astype(kind)).save(tmp_path / f"{name}.tif")
    pillow_heif.from_pillow(Image.fromarray(ramp.astype("u1")).convert("RGB")).save(tmp_path / "x.HEIC", quality=95)
    for file in tmp_path.iterdir():
        np.testing.assert_allclose(np.asarray(read_image(file))[:, :, 0], ramp, atol=4, err_msg=file.name)


@pytest.mark.parametrize("file", ["s.csv", "t.csv"])
def test_dates_that_a_spreadsheet_turned_into_numbers_are_named_in_their_own_file(file, tmp_path):
    dates, counts = ["2022-04-14", "2021-05-07"], ["44665", "44323"]
    with pytest.raises(DataError, match=rf"{file}, row 2, column 'x': '44665' .* spreadsheet's count of days"):
        column(tmp_path, *((counts, dates) if file == "s.csv" else (dates, counts)))


@pytest.mark.parametrize(("title", "end"), [("", "\n"), ("", ",\n"), ("Weights\n\n", "\n")])
def test_rows_named_as_r_names_them(title, end, tmp_path):
    lines = ['"size","mass","label"', '"140",1.5,7,"a"', "", '"152",2,3,"b"', ""]
    domain, table, _ = read(tmp_path / "r.txt", title + end.join(lines))
    assert (domain.ids, domain.labels, table.to_numpy().tolist()) == (["140", "152"], ["a", "b"], [[7, 1.5], [3, 2]])


@pytest.mark.parametrize("line", ["{0}\t{1}\n", "{1}\t{0}\r\n\r\n", '"{0}"\t"{1}"\t\n'])
def test_lines_of_a_text_and_its_label_need_no_header(line, tmp_path):
    texts = ['"An open quote', "it was, well, fine", "a break\x85 within", "too dear", "never again"]
    domain, _, _ = read(tmp_path / "s.txt", "".join(map(line.format, texts, "01010")))
    assert (domain.values.text.tolist(), domain.labels) == (texts, list("01010"))
    headed = "review\tmood\n" + "".join(map("{}\t{}\n".format, texts[1:], "1010"))
    with pytest.raises(DataError, match="has no 'label'; it holds 'review', 'mood'"):
        read(tmp_path / "s.txt", headed)


@given(
    st.lists(
        st.lists(st.sampled_from(["1", "1,234", " 2.5", "3 kg", "$4", "(5)", "", "NA", "red"]), min_size=4, max_size=4),
        min_size=1,
        max_size=5,
    )
)
def test_columns_that_are_parsed_together_read_as_they_do_alone(columns):
    table = pd.DataFrame(dict(enumerate(columns)), dtype="string[pyarrow]").add_prefix("x")
    domain = UserDomain(Path("table.csv"), "columns", table, [], [])
    cells = [Cells(domain, name) for name in table]
    for together, alone in zip(numerals_of(cells), map(numerals, cells), strict=True):
        np.testing.assert_equal(together.ways.values, alone.ways.values)
        assert (together.units.to_dict(), list(together.unreadable)) == (alone.units.to_dict(), list(alone.unreadable))
