import pytest

from mo.errors import ModelError
from mo.formats.text import decode_text
from mo.formats.xml import parse_xml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_everyday_variants_read_alike(encoding, newline):
    text = '<?xml version="1.0" encoding="UTF-16"?>\n<a name="слой">\n<b>1</b></a>\n'
    data = text.replace("\n", newline).encode(encoding)
    assert decode_text(data, "m") == text
    root = parse_xml(data, "m")
    assert (root.get("name"), root.findtext("b")) == ("слой", "1")


def test_a_comment_in_a_local_code_page_is_harmless():
    assert decode_text("# 网络\nname: 'a'".encode("gbk"), "m").endswith("\nname: 'a'")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "DOCTYPE"),
        (b"<a>&e;</a>", "undefined entity"),
        (b"<a>" * 1000, "nested"),
        (b"<a><b>", "cut short"),
        (b"<a>\0\0\0", "binary"),
    ],
)
def test_bad_xml_names_its_cause(data, cause):
    with pytest.raises(ModelError, match=cause):
        parse_xml(data, "m")
