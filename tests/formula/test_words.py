import pytest

from handful.schema.cells import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FREE, free_free 2 Été", "free free free 2 été"),
        ("很好吃。iPhone15不错", "很 好 吃 很好 好吃 iphone15 不 错 不错"),
        ("ラーメン・寿司", "ラ ー メ ン ラー ーメ メン 寿 司 寿司"),
        ("ดีมาก", "ด ี ม า ก ดี ีม มา าก"),
        ("किताब अच्छी है।", "किताब अच्छी है"),
        ("좋은 책", "좋은 책"),
    ],
)
def test_words(text, expected):
    assert sorted(words(text)) == sorted(expected.split())


def test_version_1_keeps_a_clause_whole_and_breaks_at_vowel_signs():
    assert words("很好吃。किताब", "runs") == ["很好吃", "क", "त", "ब"]
