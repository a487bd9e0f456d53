"""XML text to a document and back, within fixed limits.

Namespaces are not processed: ROS tools accept undeclared prefixes, so real files have them.
"""

import codecs
from collections.abc import Iterable
from xml.dom import expatbuilder
from xml.dom.minidom import Document, Element
from xml.parsers import expat

from robot_mechanics.errors import DescriptionError

MAX_BYTES = 8 * 2**20
MAX_ELEMENTS = 100_000
MAX_DEPTH = 100


def parse(content: str | bytes) -> Element:
    """The root element. The parser decodes bytes by their mark or declaration."""
    if len(content) > MAX_BYTES:
        raise DescriptionError(f"the XML is larger than the limit of {MAX_BYTES >> 20} MiB")
    # ROS tools allow blank lines before the declaration, and XML does not.
    if isinstance(content, str):
        content = content.lstrip("\ufeff \t\r\n")
    else:
        content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    try:
        _check_limits(content)
        root = expatbuilder.parseString(content, namespaces=False).documentElement
    except DescriptionError:
        raise
    except expat.ExpatError as error:
        hint = ""
        if error.code == expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]:
            hint = ". Look for a stray & or <, for -- in a comment, or for text that is not UTF-8"
        raise DescriptionError(f"not valid XML: {error}{hint}") from None
    except (LookupError, ValueError) as error:
        raise DescriptionError(f"cannot decode the XML ({error}); save it as UTF-8") from None
    assert root is not None
    return root


def _check_limits(content: str | bytes) -> None:
    parser = expat.ParserCreate()
    depth = count = 0

    def refuse(problem: str) -> None:
        raise DescriptionError(f"line {parser.CurrentLineNumber}: {problem}")

    def enter(name: str, _attributes: object) -> None:
        nonlocal depth, count
        depth += 1
        count += 1
        if depth > MAX_DEPTH:
            refuse(f"<{name}> is nested deeper than the limit of {MAX_DEPTH} levels")
        if count > MAX_ELEMENTS:
            refuse(f"there are more elements than the limit of {MAX_ELEMENTS}")

    def leave(_name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler = enter
    parser.EndElementHandler = leave
    parser.EntityDeclHandler = lambda name, *_: refuse(
        f"the XML entity {name!r} is refused, as entities can expand without bound; "
        "write its value in place, or use a xacro property"
    )
    parser.Parse(content, True)


def to_text(root: Element) -> str:
    """The whole document, comments included, with no declared encoding."""
    document = root.ownerDocument
    assert isinstance(document, Document)
    return "\n".join(['<?xml version="1.0"?>', *(n.toxml() for n in document.childNodes), ""])


def children(element: Element | None, tag: str) -> list[Element]:
    nodes = () if element is None else element.childNodes
    return [node for node in nodes if isinstance(node, Element) and node.tagName == tag]


def child(element: Element | None, tag: str) -> Element | None:
    return next(iter(children(element, tag)), None)


def attribute(element: Element | None, name: str) -> str:
    return "" if element is None else element.getAttribute(name).strip()


def spell(numbers: Iterable[float]) -> str:
    """Numbers for an attribute, in their shortest form that reads back exactly."""
    return " ".join(repr(float(number) + 0.0).removesuffix(".0") for number in numbers)
