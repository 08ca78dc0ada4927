"""What a workbook shows of its cells besides their values, which calamine does not report.

The parts of an .xlsx file are those of ECMA-376, and the attributes of an .ods file are those of
OpenDocument 1.3. Lines count from 1 and positions from 0, as in a `Grid`.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from infoyield.tables.cells.grid import Formatting, Span

OPEN_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*)>")

_BUILT_IN_PERCENT = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
"""In a number format. A % in one of these is only text, and multiplies nothing."""
_PADDED = re.compile(r'(?=.*00)(?:"[^"]*"|\\.|[0 ()/-])*+')
_SHOWN_PADDED = re.compile(rb"\s*<text:p>([^\d<&.,]*)(0\d+)</text:p>")
_NOTABLE = re.compile(rb"""[<:]f[\s/>]|\shidden=["'][1t]|\sht=["']0["']""")
_TRUE = ("1", "true")


def excel_formatting(archive: zipfile.ZipFile) -> dict[str, Formatting]:
    """By the name of the sheet. Merged cells are left to calamine."""
    parts = {name.casefold().replace("\\", "/"): name for name in archive.namelist()}

    def read(name: str) -> bytes:
        return archive.read(parts[name.casefold()]) if name.casefold() in parts else b"<absent/>"

    book = ElementTree.fromstring(read("xl/workbook.xml"))
    links = ElementTree.fromstring(read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    styles = _notable_styles(ElementTree.fromstring(read("xl/styles.xml")))
    awaits_calculation = any(
        setting.get("fullCalcOnLoad") in _TRUE or setting.get("calcMode") == "manual"
        for setting in book.iterfind("{*}calcPr")
    )
    found = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        part = read(posixpath.normpath(posixpath.join("/xl", targets.get(link, ""))).lstrip("/"))
        if styles or _NOTABLE.search(part):
            found[sheet.get("name", "")] = _excel_sheet(part, styles, awaits_calculation)
    return found


def _notable_styles(styles: ElementTree.Element) -> dict[str, str]:
    """The number formats that show a percentage or leading zeros, by the number of the style."""
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_PERCENT | {one.get("numFmtId", ""): one.get("formatCode", "") for one in own}
    return {
        str(number): code
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code := codes.get(style.get("numFmtId", ""), ""))
        and ("%" in _LITERAL.sub("", code) or _PADDED.fullmatch(code))
    }


def _excel_sheet(part: bytes, styles: dict[str, str], awaits_calculation: bool) -> Formatting:
    """A script saves a formula with no value, or else with 0 and a request to calculate it. It may
    also supply the values, so zeros are stand-ins only where a column's formulas have no other."""
    found, line = Formatting(), 0
    zeros, calculated = [], set()
    for _, row in ElementTree.iterparse(io.BytesIO(part)):
        if row.tag.rpartition("}")[2] != "row":
            continue
        line, space = int(row.get("r", line + 1)), row.tag.removesuffix("row")
        if row.get("hidden") in _TRUE or row.get("ht") == "0":
            found.hidden.append(range(line, line + 1))
        for at, cell in _excel_cells(row):
            if (code := styles.get(cell.get("s", "0"), "")) and _PADDED.fullmatch(code):
                found.padded.setdefault(at, {})[line] = code
            elif code:
                found.percents.setdefault(at, set()).add(line)
            if cell.find(f"{space}f") is None or cell.get("t") == "inlineStr":
                continue
            value = cell.findtext(f"{space}v")
            if value is None or not (value or cell.get("t") == "str"):
                found.uncalculated.append((line, at))
            elif value == "0" and awaits_calculation:
                zeros.append((line, at))
            else:
                calculated.add(at)
        row.clear()
    found.uncalculated.extend((line, at) for line, at in zeros if at not in calculated)
    return found


def _excel_cells(row: ElementTree.Element) -> Iterator[tuple[int, ElementTree.Element]]:
    """Those that hold something. A cell with no address follows the one before."""
    at = -1
    for cell in row:
        letters = cell.get("r", "").rstrip("0123456789")
        at = column_number(letters) - 1 if letters else at + 1
        if len(cell):
            yield at, cell


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def open_document_formatting(content: bytes) -> list[Formatting]:
    """For each sheet in turn. One tag may stand for many rows or cells."""
    sheets, lines, end = [Formatting()], range(1, 1), 0
    for tag in OPEN_TAG.finditer(content):
        kind, attributes, found = tag[1], tag[2], sheets[-1]
        if kind == b"table":
            sheets.append(Formatting())
            lines = range(1, 1)
        elif kind == b"table-row":
            lines, end = range(lines.stop, lines.stop + times(attributes, b"repeated")), 0
            if re.search(rb"""visibility=["'](?:collapse|filter)""", attributes):
                found.hidden.append(lines)
        else:
            positions = range(end, end := end + times(attributes, b"repeated"))
            if b"-spanned" in attributes:
                down, across = (
                    times(attributes, way + b"-spanned") for way in (b"rows", b"columns")
                )
                line, at = lines.start, positions.start
                found.merged.append(Span(range(line, line + down), range(at, at + across)))
            if re.search(rb"""value-type=["']percentage""", attributes):
                for at in positions:
                    found.percents.setdefault(at, set()).update(lines)
            elif shown := _SHOWN_PADDED.match(content, tag.end()):
                code = f'"{shown[1].decode()}"{"0" * len(shown[2])}'
                for at in positions:
                    found.padded.setdefault(at, {}).update(dict.fromkeys(lines, code))
            elif b":formula=" in attributes and b"value=" not in attributes:
                is_bare = attributes.endswith(b"/") or content.startswith(b"</", tag.end())
                found.uncalculated.extend((n, at) for n in lines for at in positions if is_bare)
    return sheets[1:]


def times(attributes: bytes, how: bytes) -> int:
    """How often an OpenDocument tag is `repeated`, or how far it is `rows-spanned`."""
    found = re.search(rb"""-%b=["'](\d{1,18})""" % how, attributes)
    return int(found[1]) if found else 1
