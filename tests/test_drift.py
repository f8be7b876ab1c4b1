from tlcore.study.drift import Recomputed, disagreements


def sample(**changes_by_origin):
    return [
        Recomputed(
            "run", "DAN", {"accuracy": 80, "rows": 999}, {"accuracy": 80 + change, "rows": 999}, {"accuracy": 2}, origin
        )
        for origin, changes in changes_by_origin.items()
        for change in changes
    ]


def test_a_stray_is_excused_only_where_its_machine_is_seen_to_round_differently():
    same = [0] * 80
    assert not disagreements(sample(this=same, other=[0, 0, 0.2, -0.3, 2.5]))
    assert disagreements(sample(this=same, other=[0, 0, 0, 0, 2.5]))
    assert disagreements(sample(this=same, other=[0, 0, 0.2, -0.3, 7]))
    assert disagreements(sample(this=[*same, 0.2, -0.3, 2.5]))
