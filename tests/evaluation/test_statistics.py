import pytest

from deliberate_decoding.evaluation.statistics import (
    estimate,
    krippendorff_alpha,
    mean,
    paired_gain,
    share,
    share_gain,
)


def test_a_mean_has_students_interval():
    assert mean([1, 2, None, 3]).interval == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
    assert (mean([1]).interval, mean([1, 1]).interval, mean([]).value) == (None, None, None)


def test_a_unanimous_share_is_still_uncertain():
    assert share([True] * 10).interval == pytest.approx((0.722, 1), abs=1e-3)


def test_a_share_with_ties_stays_between_none_and_all():
    assert share([True] * 3 + [False] * 7).interval == pytest.approx((0.108, 0.603), abs=1e-3)
    assert 0 < share([0.5] + [0] * 39).interval[0] < 0.5 / 40
    assert share([0] * 7).interval[0] == 0


def test_yes_and_no_make_a_share_and_numbers_a_mean():
    assert estimate([True, None, True]) == share([True, True])
    assert estimate([1, None, 1]) == mean([1, 1])


def test_a_gain_uses_only_whole_pairs():
    assert paired_gain([3, None, 5], [1, 9, 1]).value == 3


@pytest.mark.parametrize(
    ("cells", "interval"), [((36, 12, 2, 0), (0.0569, 0.3404)), ((20, 12, 2, 16), (0.0562, 0.3292))]
)
def test_a_gain_in_a_share_has_newcombes_interval(cells, interval):
    kinds = zip([(1, 1), (1, 0), (0, 1), (0, 0)], cells, strict=True)
    pairs = [pair for pair, count in kinds for _ in range(count)]
    assert share_gain(*zip(*pairs, strict=True)).interval == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(("ours", "theirs"), [(29, 0), (30, 0), (0, 30), (0, 0), (30, 30), (15, 15)])
def test_a_gain_in_a_share_is_never_certain_or_off_the_scale(ours, theirs):
    gain = share_gain(*([number < right for number in range(30)] for right in (ours, theirs)))
    low, high = gain.interval
    assert -1 <= low <= gain.value <= high <= 1 and high - low > 0.05


def test_no_zero_is_negative():
    assert f"{mean([-0.001] * 3):+.2f}" == "+0.00 (+0.00 to +0.00)"


def test_alpha_matches_krippendorffs_worked_example():
    items = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert krippendorff_alpha([list(map(int, item)) for item in items]) == pytest.approx(0.849, abs=1e-3)
    assert krippendorff_alpha([[3, 3], [4]]) is None
