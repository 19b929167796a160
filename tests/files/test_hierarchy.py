import pytest

from pmxnoise import FileError, InputError, tables

TREE = [["C", "01", "01.1"], ["C", "01", "01.10"], ["C", "11", "11"], ["NA"] * 3]


def test_a_hierarchy_as_typed(saved):
    path = saved(" C\r\n@ 01\r\n@@01.1 \r\n@@01.10\r\n@11\r\n\r\nNA\r\n", "a.hrc")
    assert tables.read_hierarchy(path).values.tolist() == TREE


@pytest.mark.parametrize("lead", ["#", "*", ".", "+-", " ", "  ", "\t"])
def test_another_lead_string_is_asked_for(saved, lead):
    path = saved("C\n@01\n@@01.1\n@@01.10\n@11\nNA\n".replace("@", lead), "a.hrc")
    with pytest.raises(FileError, match=r"Line 2 .*lead="):
        tables.read_hierarchy(path)
    assert tables.read_hierarchy(path, lead=lead).values.tolist() == TREE


def test_a_flat_list_of_codes(saved):
    assert tables.read_hierarchy(saved("10\n 9\n11\n")).level_1.tolist() == ["10", "9", "11"]
    assert tables.read_hierarchy(saved("10-49\n<10\n"), lead="@").level_1.tolist() == ["10-49", "<10"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C\n@@1\n", "Line 2 .* skips a level"),
        ("C\n@\n", "Line 2 .* has no code"),
        ("A\n@1\nB\n@1\n", "line 2 .* stands twice, again on line 4"),
        ("", "no codes"),
    ],
)
def test_a_broken_hierarchy_is_named(saved, text, message):
    with pytest.raises(FileError, match=message):
        tables.read_hierarchy(saved(text, "a.hrc"))


@pytest.mark.parametrize("options", [{"lead": ""}, {"lead": 1}, {"names": ["a"]}])
def test_bad_options_are_named(saved, options):
    with pytest.raises(InputError, match=next(iter(options))):
        tables.read_hierarchy(saved("C\n@1\n"), **options)
