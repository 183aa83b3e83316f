"""What a page can reach. The other host is always a server that the test itself runs."""

import http.client
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from framekeep.env_adapters.browser.chromium import BrowserOptions
from framekeep.env_adapters.browser.copies import Copies, check_libraries
from framekeep.env_adapters.browser.page import GamePage
from framekeep.env_adapters.browser.server import ORIGIN, GameServer
from framekeep.shared.errors import UsageError

REACH_OUT = """async ([host, udpPort]) => {
  const settled = (target, ...events) =>
    new Promise((resolve) => events.forEach((event) => target.addEventListener(event, resolve)));
  const inWorker = `fetch("http://${host}/worker").finally(() => postMessage(0))`;
  const call = new RTCPeerConnection({ iceServers: [{ urls: `stun:127.0.0.1:${udpPort}` }] });
  call.createDataChannel("");
  await Promise.allSettled([
    fetch(`http://${host}/fetch`),
    settled(Object.assign(new Image(), { src: `http://${host}/image` }), "load", "error"),
    settled(new WebSocket(`ws://${host}/socket`), "close"),
    settled(new Worker(URL.createObjectURL(new Blob([inWorker]))), "message"),
    navigator.serviceWorker.register("service.js"),
    call.setLocalDescription(),
  ]);
  location.href = `http://${host}/link`;
}"""


@pytest.fixture
def other_host():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.add(self.path)
            self.send_error(404)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host = set(), f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("allowed", [False, True])
def test_another_host_is_reached_only_when_allowed(chromium, tmp_path, other_host, allowed):
    host = other_host.host
    (tmp_path / "index.html").write_text(f'<script src="http://{host}/lib/a.js?v=1"></script>')
    (tmp_path / "service.js").write_text(f'fetch("http://{host}/service")')
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/a.js").write_text("copied = true")
    options = BrowserOptions(
        routes={f"http://{host}/lib/": "vendor"}, allow_hosts=[host] if allowed else []
    )
    page = GamePage(tmp_path, options, (64, 64))
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        try:
            page.open("index.html", seed=0)
            assert page.replayable is not allowed
            page.evaluate(REACH_OUT, [host, udp.getsockname()[1]])
            assert not select.select([udp], [], [], 0.5)[0]
            assert page.evaluate("[copied, location.origin]") == [True, ORIGIN]
            assert page.evaluate("navigator.serviceWorker.getRegistrations()") == []
        finally:
            page.close()
    assert other_host.asked == ({"/fetch", "/image", "/socket", "/worker"} if allowed else set())
    assert (host in str(page.failure("Stuck."))) is not allowed


def test_the_server_serves_the_game_and_nothing_else(tmp_path, other_host):
    game = tmp_path / "game"
    game.mkdir()
    for file in ("secret", "game/.env", "game/index.html", "game/my level.mjs"):
        (tmp_path / file).write_text("content")
    (game / "link").symlink_to(tmp_path / "secret")
    server = GameServer(game)

    def ask(method, url):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request(method, url)
        with connection.getresponse() as reply:
            return reply.getheader("Content-Type") if reply.status == 200 else reply.status

    try:
        assert ask("GET", f"{ORIGIN}/?level=2") == "text/html"
        assert ask("HEAD", f"{ORIGIN}/my%20level.mjs") == "text/javascript"
        for path in ("../secret", "%2e%2e/secret", "link", ".env", "absent", "%00"):
            assert ask("GET", f"{ORIGIN}/{path}") == 404
        assert ask("GET", f"http://{other_host.host}/index.html") == 403
        assert ask("CONNECT", other_host.host) == 501
    finally:
        server.close()
    assert not other_host.asked


@pytest.mark.parametrize(
    ("url", "file"),
    [
        ("https://unpkg.com/toy@1.2.3/src/toy.js?module", "toy-1.2.3/src/toy.js"),
        ("https://unpkg.com/toy", "toy-latest/dist/main.js"),
        ("https://cdn.jsdelivr.net/npm/@org/toy@2/toy.min.js", "org-toy-2/toy.js"),
        ("https://cdnjs.cloudflare.com/ajax/libs/p5.js/1.4.0/p5.js", "p5-1.4.0/lib/p5.js"),
        ("//cdnjs.cloudflare.com/ajax/libs/three.js/r128/t.js", "three-0.128.0/build/t.js"),
    ],
)
def test_a_cdn_address_is_found_among_npm_packages(tmp_path, url, file):
    copies = Copies(tmp_path, BrowserOptions(libraries=tmp_path))
    assert copies.find(url) is None
    copy = tmp_path / "node_modules" / file
    copy.parent.mkdir(parents=True)
    copy.touch()
    package = tmp_path / "node_modules" / file.partition("/")[0]
    (package / "package.json").write_text('{"main": "./dist/main.js"}')
    assert copies.find(url) == copy.resolve()


def test_one_command_installs_the_libraries_of_all_the_games(tmp_path):
    pages = {
        "one": '<script src="https://unpkg.com/toy@1.2.3/toy.js"></script>'
        '<!-- <script src="https://unpkg.com/unused@1/a.js"></script> -->',
        "two": '<script src="https://cdn.jsdelivr.net/npm/@org/kit@2/a.js"></script>'
        '<script src="https://unpkg.com/$(not-a-name)@1/a.js"></script>',
    }
    for name, html in pages.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.html").write_text(html)
    folders, libraries = [tmp_path / name for name in pages], tmp_path / "my libraries"
    with pytest.raises(UsageError) as error:
        check_libraries(folders, BrowserOptions(libraries=libraries), "index.html")
    assert str(error.value).endswith(
        f"npm install --ignore-scripts --prefix '{libraries}' "
        "org-kit-2@npm:@org/kit@2 toy-1.2.3@npm:toy@1.2.3"
    )
    allowed = BrowserOptions(libraries=libraries, allow_hosts="unpkg.com,*.jsdelivr.net")
    check_libraries(folders, allowed, "index.html")
