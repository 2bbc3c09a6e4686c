"""Pieces of HTML for a notebook."""

import base64
import html
from collections.abc import Iterable

import pandas as pd


def paragraphs(sentences: Iterable[str]) -> str:
    return "".join(f"<p>{html.escape(each)}</p>" for each in sentences if each)


def table_html(table: pd.DataFrame, escape: bool = True) -> str:
    return table.to_html(index=False, escape=escape, border=0, justify="left") if len(table) else ""


def picture_html(content: bytes, kind: str, height: int) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img src="{source}" alt="A photo of the audit" style="height:{height}px;display:inline;margin:2px">'
