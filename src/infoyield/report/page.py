"""Blocks as one HTML page that needs no network, and the look that all pages share."""

import html
from collections.abc import Iterable

from infoyield.report.blocks import Block
from infoyield.report.render import block_html
from infoyield.report.wording import printable

_STYLE = """
body { font: 17px/1.55 Georgia, serif; color: #1c1c1c; background: #fff; margin: 0; }
main { max-width: 46rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; }
h1, h2, h3, table, figcaption { font-family: system-ui, sans-serif; }
h1 { font-size: 1.8rem; line-height: 1.2; }
h2 { font-size: 1.25rem; margin-top: 2.5rem; border-bottom: 1px solid #ddd; }
h3 { font-size: 1rem; margin: 1.8rem 0 0.3rem; }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 0.85rem; }
table { margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.9rem 0.25rem 0; vertical-align: top; }
th { border-bottom: 1px solid #555; }
td { border-bottom: 1px solid #eee; }
figure { margin: 1.5rem 0; }
figure svg { width: 100%; height: auto; }
figcaption { font-size: 0.85rem; color: #555; }
pre { overflow-x: auto; background: #f5f5f5; padding: 0.7rem; font-size: 0.8rem; }
@media print { main { max-width: none; } figure, table { break-inside: avoid; } }
"""


def page(title: str, blocks: Iterable[Block]) -> str:
    name = html.escape(printable(title))
    body = "\n".join(map(block_html, blocks))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{name}</title><style>{_STYLE}</style></head>\n'
        f"<body><main><h1>{name}</h1>\n{body}\n</main></body></html>\n"
    )
