"""The `visit` tool: a web page's main text, or a picture from the web."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, Field, field_validator

from framekeep.env_adapters.pictures import decode_picture
from framekeep.inspect_tools.toolbox.capability import Backend, Capability, NameList, need
from framekeep.inspect_tools.toolbox.context import ToolContext
from framekeep.inspect_tools.toolbox.web.fetch import MAX_URL, Download, fetch, untrusted
from framekeep.memory.artifacts import HANDLE, ArtifactKind, find_artifact, load_artifact
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part, Picture
from framekeep.shared.settings import Settings
from framekeep.shared.tools import Arguments
from framekeep.shared.validation import parse_options

PAGE_CHARACTERS = 8_000


class Reach(BaseModel):
    """How far fetching may go, whichever back end reads the pages."""

    allow: NameList = []
    seconds: float = Field(20, gt=0, le=600)

    @field_validator("allow")
    @classmethod
    def _only_hosts(cls, hosts: list[str]) -> list[str]:
        if any("/" in host or "*" in host for host in hosts):
            raise ValueError("give each as HOST or HOST:PORT")
        return hosts


def reach(settings: Settings) -> Reach:
    table = settings.toolbox.get("visit", {})
    values = {key: value for key, value in table.items() if key in Reach.model_fields}
    return parse_options(Reach, values, "toolbox.visit.")


def keep_download(context: ToolContext, download: Download, source: str) -> Picture:
    return context.keep_picture(decode_picture(download.data, source), source)


class Trafilatura(Backend):
    Options = Reach  # type: ignore[assignment]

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


class VisitArguments(Arguments):
    url: str = Field(max_length=MAX_URL, description="Or its handle")
    start: int = Field(0, ge=0, description="Characters to skip")


class Visit(Capability):
    description = (
        f"Read a web page's main text, {PAGE_CHARACTERS} characters at a time, or get a picture "
        "by its URL."
    )
    arguments = VisitArguments
    example: ClassVar[Mapping[str, Any]] = {"url": "url1"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"trafilatura": Trafilatura}
    marks = (Mark.WEB,)

    def run(self, args: VisitArguments) -> list[Part]:
        url, record, limits = args.url.strip(), self.context.recorder, reach(self.context.settings)
        if HANDLE.fullmatch(url):
            url = load_artifact(record, find_artifact(record, url, ArtifactKind.URL))
        download = fetch(url, limits.allow, limits.seconds)
        handle = self.context.keep_url(download.url)
        if download.media_type.startswith("image/"):
            return [f"{handle} is {download.url}", keep_download(self.context, download, handle)]
        text = self._text(download)
        if not text:
            return [f"{handle} is {download.url}, which has no text to read. Scripts are not run."]
        if args.start >= len(text):
            raise Refused(f"`start` runs from 0 to {len(text) - 1}.")
        end = args.start + PAGE_CHARACTERS
        more = ""
        if end < len(text):
            more = f" Cut at {end} of {len(text)} characters: use start={end}."
        return [f"{handle} is {download.url}\n{untrusted(text[args.start : end])}{more}"]

    def _text(self, download: Download) -> str:
        kind, data = download.media_type, download.data
        if "html" in kind or not kind:
            html = data.decode(download.encoding, "replace") if download.encoding else data
            return str(self.backend.text(html, download.url))
        if kind.startswith("text/") or kind.endswith(("json", "xml")):
            return data.decode(download.encoding or "utf-8", "replace").removeprefix("\ufeff")
        raise Refused("That is not a page, text or a picture, which are all that can be read.")
