"""Lists of a model's classes, as tools write them."""

import pytest

from bystander import BystanderError
from bystander.data.class_list import parse_class_list, read_class_list


@pytest.mark.parametrize(
    "text",
    [
        "cat\nsea lion\n",
        "0 cat\n1 sea lion",
        "2. sea lion\n1. cat",
        "0:cat\n1:sea lion",
        "sea lion\t1\ncat\t0",
        '["cat", "sea lion"]',
        '{"1": "sea lion", "0": "cat"}',
        '{"sea lion": 1, "cat": 0}',
        "{0: 'cat',\n 1: 'sea lion'}",
        '{"id2label": {"0": "cat", "1": "sea lion"}, "use_cache": true}',
    ],
)
def test_each_form_gives_the_names_in_order(text):
    assert parse_class_list(text) == ["cat", "sea lion"]


@pytest.mark.parametrize("text", ["1 euro\n2 euro", "grade 0\ngrade 1", "2019 van\n2020 bus", "0\n1", "0 none\n1 mild"])
def test_a_number_that_belongs_to_a_name_stays(text):
    assert parse_class_list(text, ["0_none", "1_mild"]) == text.splitlines()


@pytest.mark.parametrize("text", ["n01440764 tench", '{"0": ["n01440764", "tench"]}'])
def test_a_synset_with_its_words_is_both(text):
    assert parse_class_list(text) == ["n01440764, tench"]


@pytest.mark.parametrize("text", ['{"0": "cat", "2": "dog"}', '{"cat": "dog"}', '["cat", null]', '// note\n["cat"]'])
def test_a_list_with_no_sure_order_is_refused(tmp_path, text):
    (tmp_path / "classes.json").write_text(text)
    with pytest.raises(BystanderError, match=r"classes\.json is no list of classes"):
        read_class_list(tmp_path / "classes.json")
