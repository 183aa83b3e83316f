"""The `visit` tool: a web page's main text and pictures, or a picture from the web."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit

from pydantic import Field

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, need
from framekeep.inspect_tools.toolbox.web.fetch import MAX_URL, Download, fetch, is_web_url
from framekeep.inspect_tools.toolbox.web.links import (
    FetchLimits,
    Link,
    fetch_limits,
    keep_download,
    listed_links,
    shown_pictures,
    untrusted,
)
from framekeep.memory.artifacts import HANDLE, ArtifactKind, find_artifact, load_artifact
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments

PAGE_CHARACTERS = 8_000
PICTURES_LISTED = 30
_ICON_SIDE = 32
_UNTYPED = ("application/octet-stream", "binary/octet-stream")
"""What file stores call a picture that was uploaded without its type."""
_IN_NAVIGATION = "ancestor::nav | ancestor::footer | ancestor::header[not(ancestor::article)]"


class Trafilatura(Backend):
    Options = FetchLimits  # type: ignore[assignment]

    def check(self) -> None:
        need("web", "trafilatura")

    def text(self, html: str | bytes, url: str) -> str:
        """A page's main text."""
        import trafilatura

        tree = trafilatura.load_html(html)
        if tree is None:
            return ""
        title = " ".join(tree.findtext(".//title", "").split())
        text = trafilatura.extract(tree, url=url, output_format="markdown", include_links=True)
        return "\n\n".join(filter(None, [title, text]))

    def pictures(self, html: str | bytes, url: str) -> list[Link]:
        """A page's pictures, its article's first, less icons, SVG and those of its navigation."""
        import trafilatura

        tree = trafilatura.load_html(html)
        if tree is None:
            return []
        base = tree.xpath("string(//base/@href)")
        links: dict[str, Link] = {}
        for image in [*tree.xpath("//article//img | //main//img"), *tree.xpath("//img")]:
            source = _source_of(image)
            if not source or _is_icon(image) or image.xpath(_IN_NAVIGATION):
                continue
            with contextlib.suppress(ValueError):
                address = urljoin(urljoin(url, base), source)
                if is_web_url(address) and not urlsplit(address).path.lower().endswith(".svg"):
                    links.setdefault(address, {"url": address, "title": image.get("alt", "")})
        return list(links.values())


def _source_of(image: Any) -> str:
    """The address in an `img` element. One that loads late has only a placeholder in `src`."""
    first_of_set = [word.rstrip(",") for word in image.get("srcset", "").split()[:1]]
    sources = [image.get("data-src", "").strip(), image.get("src", "").strip(), *first_of_set]
    return next((source for source in sources if source and not source.startswith("data:")), "")


def _is_icon(image: Any) -> bool:
    sides = [image.get(side, "").removesuffix("px") for side in ("width", "height")]
    return any(side.isdecimal() and float(side) <= _ICON_SIDE for side in sides)


class VisitArguments(Arguments):
    url: str = Field(max_length=MAX_URL, description="Or its handle")
    start: int = Field(0, ge=0, description="Characters to skip")


class Visit(Capability):
    description = (
        f"Read a web page's main text, {PAGE_CHARACTERS} characters at a time, with its "
        "pictures, or get a picture by its URL."
    )
    arguments = VisitArguments
    example: ClassVar[Mapping[str, Any]] = {"url": "url1"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"trafilatura": Trafilatura}
    marks = (Mark.WEB,)

    def run(self, args: VisitArguments) -> list[Part]:
        url, record = args.url.strip(), self.context.recorder
        if HANDLE.fullmatch(url):
            url = load_artifact(record, find_artifact(record, url, ArtifactKind.URL))
        limits = fetch_limits(self.context.settings)
        download = fetch(url, limits.allow, limits.seconds)
        handle = self.context.keep_url(download.url)
        if download.media_type.startswith("image/") or download.media_type in _UNTYPED:
            return [f"{handle} is {download.url}", keep_download(self.context, download, handle)]
        text, links = self._read(download)
        if not text:
            empty = f"{handle} is {download.url}, which has no text to read. Scripts are not run."
            return [empty, *self._pictures(links)]
        if args.start >= len(text):
            raise Refused(f"`start` runs from 0 to {len(text) - 1}.")
        end = args.start + PAGE_CHARACTERS
        more = ""
        if end < len(text):
            more = f" Cut at {end} of {len(text)} characters: use start={end}."
        page = f"{handle} is {download.url}\n{untrusted(text[args.start : end])}{more}"
        return [page] if args.start else [page, *self._pictures(links)]

    def _pictures(self, links: Sequence[Link]) -> list[Part]:
        if not links:
            return []
        listed = links[:PICTURES_LISTED]
        heading = f"Its pictures ({len(listed)} of {len(links)}), which `visit` shows by handle:"
        lines = untrusted(listed_links(self.context, listed))
        return [f"{heading}\n{lines}", *shown_pictures(self.context, listed)]

    def _read(self, download: Download) -> tuple[str, list[Link]]:
        """Its text, and its pictures if the back end finds any."""
        kind, data = download.media_type, download.data
        if "html" in kind or not kind:
            html = data.decode(download.encoding, "replace") if download.encoding else data
            pictures = getattr(self.backend, "pictures", None)
            links = pictures(html, download.url) if pictures else []
            return str(self.backend.text(html, download.url)), links
        if kind.startswith("text/") or kind.endswith(("json", "xml")):
            encoding = download.encoding or json.detect_encoding(data)
            return data.decode(encoding, "replace").removeprefix("\ufeff"), []
        raise Refused("That is not a page, text or a picture, which are all that can be read.")
