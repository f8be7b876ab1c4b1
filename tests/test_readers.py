"""Users' files, as people save them."""

import csv

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from helpers import write_images
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tlcore.adapt.readers import domains
from tlcore.adapt.readers.domains import Columns, read_domain
from tlcore.data.cache import DataError

CLEAN = "id,size,mass,label\n007,1.5,1200,café\n008,,3.25,NA\n009,-2,4,café\n"
VALUES = [[1.5, 1200], [np.nan, 3.25], [-2, 4]]


def read(path, content, labelled=True, **columns):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_domain(path, Columns(**columns), labelled=labelled)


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
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_saved_forms_give_the_clean_result(content, tmp_path):
    domain = read(tmp_path / "x.CSV", content)
    assert (domain.ids, domain.labels) == (["007", "008", "009"], ["café", "NA", "café"])
    np.testing.assert_array_equal(domain.values, VALUES)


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
        ("a,label\n1e999,x\n", "infinite"),
        ('a,label\n1,"x\n2,y\n', "not a regular table"),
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
    assert domain.values.value.tolist() == [value for value, _ in rows]
    assert domain.labels == [label.strip() for _, label in rows]


def test_ids_and_counters_are_not_features(tmp_path):
    table = pd.DataFrame({"sample": range(5, 25), "patient_id": np.arange(20) ** 2, "x": 0.5, "label": 1})
    assert list(read(tmp_path / "x.csv", table.to_csv()).values) == ["x"]


def test_typed_files(tmp_path):
    X = np.arange(6.0).reshape(3, 2) ** 2
    pd.DataFrame(X, columns=["a", "b"]).assign(label=[1.0, 2.0, None]).to_parquet(tmp_path / "x.parquet")
    np.savez(tmp_path / "x.npz", X=X, y=[b"1", b"2", b""])
    scipy.io.savemat(tmp_path / "x.mat", {"fts": sp.csc_array(X), "labels": np.array(["1", "2", ""], object)})
    for suffix in ("parquet", "npz", "mat"):
        domain = read_domain(tmp_path / f"x.{suffix}", Columns(), labelled=True)
        assert domain.labels == ["1", "2", ""]
        np.testing.assert_array_equal(sp.csr_array(domain.values).toarray(), X)
        with pytest.raises(DataError, match=rf"Cannot read .*bad\.{suffix}"):
            read(tmp_path / f"bad.{suffix}", "not what it says")


def test_folders(tmp_path, monkeypatch):
    write_images(tmp_path / "a", ["wrap/images/cat", "wrap/images/dog"], 1)
    (tmp_path / "a/README.txt").write_text("notes")
    domain = read_domain(tmp_path / "a", Columns(), labelled=True)
    assert (domain.kind, domain.labels, len(domain.notes)) == ("images", ["cat", "dog"], 1)
    write_images(tmp_path / "b", ["train/cat", "test/cat"], 1)
    (tmp_path / "c").mkdir()
    for folder, message in {"b": "folders within folders", "b/train/cat": "no subfolders", "c": "no images"}.items():
        with pytest.raises(DataError, match=message):
            read_domain(tmp_path / folder, Columns(), labelled=True)
    monkeypatch.setattr(domains, "MAX_ROWS", 1)
    with pytest.raises(DataError, match="past the limit"):
        read_domain(tmp_path / "a", Columns(), labelled=True)
