"""Blocks as one HTML page that needs no network, and the look that all pages share."""

import html
from collections.abc import Iterable
from importlib.resources import files

from infoyield.display.blocks import Block, Heading
from infoyield.display.render import to_html
from infoyield.display.wording import printable


def page(title: str, blocks: Iterable[Block]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{html.escape(printable(title))}</title>'
        f"<style>@page {{ margin: 16mm; }} body {{ margin: 0; }}\n{_style()}</style></head>\n"
        f'<body><main class="infoyield">{_body(title, blocks)}</main></body></html>\n'
    )


def fragment(title: str, blocks: Iterable[Block]) -> str:
    """The same to stand inside another page, whose own look it leaves alone."""
    return (
        f'<style>{_style()}</style><div class="infoyield tex2jax_ignore mathjax_ignore">'
        f"{_body(title, blocks)}</div>"
    )


def _style() -> str:
    return files(__package__).joinpath("page.css").read_text(encoding="utf-8")


def _body(title: str, blocks: Iterable[Block]) -> str:
    return to_html([Heading(title, level=1), *blocks]) + "\n"
