"""XML from untrusted files: no DOCTYPE, so no entities, and bounded nesting."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from mo.errors import ModelError
from mo.formats.text import decode_text

MAX_DEPTH = 256


def parse_xml(data: bytes | memoryview, source: object) -> Element:
    """The root element. `source` names the file in errors."""
    tree = TreeBuilder()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise ModelError(f"{source}: elements are nested more than {MAX_DEPTH} levels deep")
        tree.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        tree.end(tag)

    def refuse_doctype(*_: object) -> None:
        raise ModelError(
            f"{source}: a DOCTYPE is refused, since its entities could read other files",
            hint="delete the <!DOCTYPE ...> declaration",
        )

    # Editors change a file's encoding and leave its declaration alone, so that is overridden.
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = tree.data
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(decode_text(data, source).strip().encode(), True)
    except expat.ExpatError as error:
        raise ModelError(f"{source}: the XML is damaged or cut short: {error}") from None
    return tree.close()
