"""A MkDocs hook that brings into the site each file outside docs/ to which a page links.

The pages keep plain relative links, which work in a checkout too. MkDocs then checks these links
and their anchors like any other.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
# The site's folder for those files.
OUTSIDE = "repository/"
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_LANGUAGES = {".py": "python", ".yaml": "yaml", ".json": "json", ".rviz": "yaml"}


def _target(page_uri: str, link: str) -> str:
    """The path of a link's file, from the top of the checkout."""
    is_outside = page_uri.startswith(OUTSIDE)
    source = page_uri.removeprefix(OUTSIDE) if is_outside else f"docs/{page_uri}"
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), link))


def _uri(path: str) -> str:
    """Where the site has a file of the checkout."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"{OUTSIDE}{path.removesuffix('.md')}.md"


def _as_page(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return text
    listing = f"````{_LANGUAGES.get(path.suffix, 'text')}\n{text}\n````"
    return f"---\nsearch: {{exclude: true}}\n---\n# {path.relative_to(ROOT)}\n\n{listing}\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """A file that does not exist gets no page, so MkDocs reports the link to it."""
    unread = list(files.documentation_pages())
    while unread:
        page = unread.pop()
        for link in _LINK.findall(page.content_string):
            path = _target(page.src_uri, link)
            if (ROOT / path).is_file() and not files.get_file_from_path(_uri(path)):
                content, unlisted = _as_page(ROOT / path), InclusionLevel.NOT_IN_NAV
                added = File.generated(config, _uri(path), content=content, inclusion=unlisted)
                files.append(added)
                unread += [added] * path.endswith(".md")
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Points the page's links at those pages."""
    uri = page.file.src_uri
    if uri.startswith(OUTSIDE) and not (ROOT / uri.removeprefix(OUTSIDE)).exists():
        return markdown  # a listing
    folder = posixpath.dirname(uri) or "."
    return _LINK.sub(lambda link: posixpath.relpath(_uri(_target(uri, link[0])), folder), markdown)
