# SPDX-License-Identifier: MIT
"""HTML as a tree. A string is always text, so no name from a user can become markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Union
from xml.etree.ElementTree import Element, tostring

Node = Union[Element, str, None]


def tag(name: str, /, *children: Node, **attributes: str) -> Element:
    """name is as in CSS: "p", or "p.note" for one with a class. A child may be None."""
    name, *classes = name.split(".")
    element = Element(name, {**attributes, "class": " ".join(classes)} if classes else attributes)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def table(headings: Sequence[str], rows: Iterable[Sequence[Node]]) -> Element:
    """The first column names the row."""
    return tag("div.scroll", tag(
        "table", tag("thead", tag("tr", *(tag("th", each, scope="col") for each in headings))),
        tag("tbody", *(tag("tr", tag("th", name, scope="row"), *(tag("td", each) for each in cells))
                       for name, *cells in rows))))


def document(root: Element) -> str:
    return f"<!DOCTYPE html>\n{tostring(root, encoding='unicode', method='html')}\n"
