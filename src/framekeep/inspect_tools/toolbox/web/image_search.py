"""The `image_search` tool: pages that show a picture, and pictures like it.

The picture goes to the back end as bytes in the request. It is never put at a URL.
"""

import base64
import html
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import httpx2
from PIL import Image
from pydantic import BaseModel, Field

from framekeep.env_adapters.pictures import decode_picture
from framekeep.inspect_tools.toolbox.capability import Backend, Capability, Unavailable
from framekeep.inspect_tools.toolbox.context import Source
from framekeep.inspect_tools.toolbox.web.fetch import is_web_url
from framekeep.inspect_tools.toolbox.web.links import (
    PICTURES_SHOWN,
    Link,
    link_line,
    listed_links,
    shown_pictures,
    snippet,
    untrusted,
)
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part
from framekeep.shared.secrets import plain_url, without_credentials

KEY_VARIABLE = "GOOGLE_VISION_API_KEY"
SIDE_SENT = 1024
_LIKENESSES = {
    "fullMatchingImages": "the same picture",
    "partialMatchingImages": "matches in part",
    "visuallySimilarImages": "looks similar",
}


@dataclass(frozen=True)
class Matches:
    """What a back end found, best first."""

    pages: Sequence[Link] = ()
    pictures: Sequence[Link] = ()
    """One that is not on the web has the bytes of its file as `data`, and no `url`."""
    labels: Sequence[str] = ()
    """Guesses at what the picture shows."""


class CloudVision(Backend):
    """Web detection of Google Cloud Vision."""

    class Options(BaseModel):
        endpoint: str = "https://vision.googleapis.com"
        seconds: float = Field(20, gt=0, le=600)

    def check(self) -> None:
        if not os.environ.get(KEY_VARIABLE, "").strip():
            raise Unavailable(
                f"Set {KEY_VARIABLE} to send pictures to Google Cloud Vision, or use an index of "
                "your own: --set toolbox.image_search.backend=clip"
            )

    def matches(self, picture: Frame, limit: int) -> Matches:
        request = {
            "image": {"content": _encoded(picture)},
            "features": [{"type": "WEB_DETECTION", "maxResults": limit}],
        }
        url = f"{self.options.endpoint.rstrip('/')}/v1/images:annotate"
        key = os.environ[KEY_VARIABLE].strip()
        [answer] = _ask(url, self.options.seconds, {"requests": [request]}, key)["responses"]
        if error := answer.get("error"):  # It comes with the status 200.
            cause = without_credentials(str(error.get("message")), key, url)
            raise Refused(f"Cloud Vision refused the picture: {snippet(cause)}", "unreachable")
        found = answer.get("webDetection", {})
        pages = [
            {"url": page.get("url", ""), "title": _plain(page.get("pageTitle", ""))}
            for page in found.get("pagesWithMatchingImages", [])
        ]
        pictures = [
            {"url": each.get("url", ""), "text": likeness}
            for field, likeness in _LIKENESSES.items()
            for each in found.get(field, [])
        ]
        labels = [each.get("label", "") for each in found.get("bestGuessLabels", [])]
        labels += [each.get("description", "") for each in found.get("webEntities", [])]
        return Matches(pages, pictures, labels)


class ClipRetrieval(Backend):
    """The service that `clip-retrieval back` starts over an index of pictures."""

    class Options(BaseModel):
        url: str = ""
        index: str = ""
        seconds: float = Field(20, gt=0, le=600)

    def check(self) -> None:
        if not self.options.url:
            raise Unavailable("Name a clip-retrieval server: --set toolbox.image_search.url=URL")
        try:
            indices = self._ask("indices-list")
        except Refused as error:
            raise Unavailable(f"{error} Start it, or correct toolbox.image_search.url.") from error
        if self.options.index and self.options.index not in indices:
            raise Unavailable(f"Set toolbox.image_search.index to one of {indices!s:.300}.")

    def matches(self, picture: Frame, limit: int) -> Matches:
        request = {
            "image": _encoded(picture),
            "modality": "image",
            "num_images": limit,
            "indice_name": self.options.index or None,  # None is the server's first.
        }
        pictures = []
        for hit in self._ask("knn-service", request):
            link = {
                "title": hit.get("caption") or "",
                "text": f"similarity {hit['similarity']:.2f}",
            }
            if hit.get("image"):
                pictures.append({**link, "data": base64.b64decode(hit["image"])})
            else:
                pictures.append({**link, "url": hit.get("url") or ""})
        return Matches(pictures=pictures)

    def _ask(self, path: str, body: Mapping[str, Any] | None = None) -> Any:
        server = self.options.url.rstrip("/").removesuffix("/knn-service")
        return _ask(f"{server}/{path}", self.options.seconds, body)


def _ask(url: str, seconds: float, body: Mapping[str, Any] | None, key: str = "") -> Any:
    """A service's answer in JSON. No redirect is followed, so the picture goes nowhere else."""
    method = "POST" if body else "GET"
    headers = {"x-goog-api-key": key} if key else {}
    try:
        response = httpx2.request(method, url, json=body, headers=headers, timeout=seconds)
        if response.is_success:
            return response.json()
        cause = f"answered {response.status_code}: {response.text}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = f"does not answer ({error})"
    except ValueError:
        cause = "did not answer in JSON"
    cause = snippet(without_credentials(cause, key, url))
    raise Refused(f"{plain_url(url)} {cause}.", "unreachable")


def _encoded(picture: Frame) -> str:
    image = Image.fromarray(picture)
    image.thumbnail((SIDE_SENT, SIDE_SENT))
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return base64.b64encode(file.getvalue()).decode()


def _plain(title: str) -> str:
    return html.unescape(re.sub(r"</?b>", "", title))


class ImageSearchArguments(Source):
    limit: int = Field(8, ge=1, le=20, description="Of pages, and of pictures")


class ImageSearch(Capability):
    description = (
        "Reverse image search: send a picture or a region to a search service, and get pages "
        "that show it and similar pictures, under handles."
    )
    arguments = ImageSearchArguments
    example: ClassVar[Mapping[str, Any]] = {"region": {"x": 0, "y": 0, "width": 256, "height": 256}}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"google": CloudVision, "clip": ClipRetrieval}
    marks = (Mark.WEB, Mark.IMAGE_SEARCH)

    def run(self, args: ImageSearchArguments) -> list[Part]:
        context, screen = self.context, self.context.look(args)
        found = self.backend.matches(context.detailed(screen), args.limit)
        pages, linked = (_usable(links)[: args.limit] for links in (found.pages, found.pictures))
        held = [each for each in found.pictures if "data" in each][: args.limit]
        kept = [
            context.keep_picture(decode_picture(each["data"], "A match"), "the search index")
            for each in held
        ]
        lines = [link_line(picture.label, each) for picture, each in zip(kept, held, strict=True)]
        sections = {
            "It may show:": snippet(", ".join(dict.fromkeys(filter(None, found.labels)))),
            "Pages:": listed_links(context, pages),
            "Pictures:": "\n".join(filter(None, [*lines, listed_links(context, linked)])),
        }
        text = "\n".join(f"{heading}\n{body}" for heading, body in sections.items() if body)
        if not text:
            return [f"Nothing like {screen.label} was found."]
        shown = kept[:PICTURES_SHOWN] or shown_pictures(context, linked)
        return [f"Like {screen.label}:\n{untrusted(text)}", *shown]


def _usable(links: Sequence[Link]) -> list[Link]:
    """The first link to each address on the web."""
    first: dict[str, Link] = {}
    for link in links:
        if is_web_url(link.get("url", "")):
            first.setdefault(link["url"], link)
    return list(first.values())
