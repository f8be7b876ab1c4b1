import pytest

from benchmarks import rebuild
from tlcore.study.records import Store, published_folder


def test_a_rebuild_that_differs_from_the_published_records_is_reported(tmp_path):
    """The made-up rebuild has every run of MultiDTNN on Office-31 lose 30 points."""
    published, rebuilt = Store(published_folder()), Store(tmp_path / "rebuilt/runs")
    records = published.read(published_folder() / "office31/MultiDTNN.unsupervised.jsonl").values()
    for record in records:
        scores = record["scores"] | {"accuracy": record["scores"]["accuracy"] - 30}
        rebuilt.add(record["key"], record["run"], {"scores": scores, "seconds": 2, "provenance": {}})

    report = rebuild.against_the_published(tmp_path / "rebuilt")

    assert report["data"] == [
        {
            "data": "office31",
            "runs": len(records),
            "fit_seconds": 2 * len(records),
            "same_accuracy": 0,
            "mean_change": pytest.approx(-30),
            "largest_change": pytest.approx(-30),
        }
    ]
    assert {change["case"] for change in report["changed_verdicts"]} == {"Office-31"}
    assert "does not hold" in {change["rebuilt"] for change in report["changed_verdicts"]}
