"""Building HTML and XML in which users' text stays text."""

from xml.etree.ElementTree import Element

from sojourn_client.render import printable

Content = Element | str | None


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """The serializer escapes all text. Content and attributes that are None are left out."""
    given = {key.strip("_").replace("_", "-"): value for key, value in attributes.items() if value is not None}
    element = Element(name, {key: printable(str(value)) for key, value in given.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif part and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(part)
        elif part:
            element.text = (element.text or "") + printable(part)
    return element
