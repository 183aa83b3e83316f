"""The `search` tool: pages and pictures for a text query."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import httpx2
from pydantic import BaseModel, Field

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, Unavailable
from framekeep.inspect_tools.toolbox.web.fetch import is_web_url
from framekeep.inspect_tools.toolbox.web.links import listed_links, shown_pictures, untrusted
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part
from framekeep.shared.secrets import without_secrets
from framekeep.shared.tools import Arguments


class Searx(Backend):
    """The JSON API of SearXNG and of Searx."""

    class Options(BaseModel):
        url: str = ""
        seconds: float = Field(20, gt=0, le=600)

    def check(self) -> None:
        if not self.options.url:
            raise Unavailable("Name a SearXNG server: --set toolbox.search.url=URL")
        # An empty query reaches no engine, and is answered in JSON if that is enabled.
        response = self._get({"q": ""})
        if "json" not in response.headers.get("content-type", ""):
            raise Unavailable(
                f"{self._shown_url} answered {response.status_code} and not in JSON. Check "
                "toolbox.search.url, and add json to search.formats in the server's settings.yml."
            )

    def search(self, query: str, pictures: bool) -> list[dict[str, str]]:
        """Results, best first, with `url`, `title` and `text`. A picture's URL is its file's."""
        response = self._get({"q": query, "categories": "images" if pictures else "general"})
        if not response.is_success:
            raise Refused(f"The search server answered {response.status_code}.", "unreachable")
        answer = response.json()
        if not answer["results"] and (dead := answer.get("unresponsive_engines")):
            raise Refused(f"No search engine answered: {dead!s:.300}", "unreachable")
        return [
            {
                "url": f"https:{url}" if url.startswith("//") else url,
                "title": result.get("title") or "",
                "text": result.get("content") or "",
            }
            for result in answer["results"]
            if (url := result.get("img_src" if pictures else "url"))
        ]

    def _get(self, query: Mapping[str, str]) -> httpx2.Response:
        url = f"{self.options.url.rstrip('/').removesuffix('/search')}/search"
        try:
            return httpx2.get(
                url,
                params={**query, "format": "json"},
                timeout=self.options.seconds,
                follow_redirects=True,
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unavailable(
                f"{self._shown_url} does not answer ({error}). Start it, or correct "
                "toolbox.search.url."
            ) from error

    @property
    def _shown_url(self) -> str:
        return str(without_secrets(self.options.url))


class SearchArguments(Arguments):
    query: str = Field(min_length=1, max_length=400)
    kind: Literal["pages", "pictures"] = "pages"
    limit: int = Field(8, ge=1, le=20)


class WebSearch(Capability):
    description = "Search the web for pages or pictures."
    arguments = SearchArguments
    example: ClassVar[Mapping[str, Any]] = {"query": "how tall is a giraffe"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"searxng": Searx}
    marks = (Mark.WEB,)

    def run(self, args: SearchArguments) -> list[Part]:
        results = [
            result
            for result in self.backend.search(args.query, args.kind == "pictures")
            if is_web_url(result["url"])
        ][: args.limit]
        if not results:
            return ["Nothing was found."]
        lines = untrusted(listed_links(self.context, results))
        shown = results if args.kind == "pictures" else []
        return [lines, *shown_pictures(self.context, shown)]
