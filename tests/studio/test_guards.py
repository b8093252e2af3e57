"""The server's access checks and its upload route, through plain HTTP requests to a server that the test starts."""

import json
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

import psutil

from support.files import read_user_files, write_file
from support.studio import TIMEOUT_SECONDS

WEBSOCKET_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
WEBSOCKET_PATH = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"


def send_request(server, path, method="GET", body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=TIMEOUT_SECONDS)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def test_requests_need_the_token_the_host_and_the_origin(start_server):
    write_file("main.recipe", "# confidential\n")
    server = start_server()
    origin, foreign_host = f"http://127.0.0.1:{server.port}", f"foreign.invalid:{server.port}"
    page = send_request(server, server.path)
    assert (page.status, b"confidential" in page.body) == (200, True)
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
    assert send_request(server, server.path + WEBSOCKET_PATH, Origin=origin, **WEBSOCKET_HEADERS).status == 101
    refused_requests = [
        ("/", {"Origin": origin}),
        (server.path[:-2] + "/", {"Origin": origin}),
        ("/%C3%A9/", {"Origin": origin}),
        (server.path, {"Host": foreign_host, "Origin": f"http://{foreign_host}"}),
        (server.path, {"Origin": "http://foreign.invalid"}),
        (server.path, {"Origin": f"http://127.0.0.1:{server.port + 1}"}),
        (server.path, {"Origin": "null"}),
    ]
    for path, headers in refused_requests:
        response = send_request(server, path, **headers)
        assert (response.status, b"confidential" in response.body) == (403, False), (path, headers)
        assert send_request(server, path + WEBSOCKET_PATH, **headers, **WEBSOCKET_HEADERS).status == 403
        assert send_request(server, path + "upload?name=a.csv", "PUT", b"n\n", **headers).status == 403
    assert send_request(server, server.path, Host=foreign_host).status == 403
    assert send_request(server, server.path + WEBSOCKET_PATH, **WEBSOCKET_HEADERS).status == 403
    assert list(read_user_files()) == ["main.recipe"]
    connections = psutil.Process(server.process_id).net_connections()
    assert [connection.laddr.ip for connection in connections if connection.status == "LISTEN"] == ["127.0.0.1"]


def test_upload_stays_in_the_directory_and_replaces_no_file(start_server):
    write_file("job/a.csv", "n\n1\n")
    server = start_server("job/main.recipe")

    def send_file(name, content):
        path, origin = f"{server.path}upload?name={quote(name)}", f"http://127.0.0.1:{server.port}"
        return json.loads(send_request(server, path, "PUT", content, Origin=origin).body)

    assert send_file("a.csv", b"n\n1\n") == {"name": "a.csv", "isCopied": False}
    assert send_file("a.csv", b"n\n2\n") == {"name": "a-2.csv", "isCopied": True}
    for name in ("../b.csv", "..\\b.csv", str(Path("b.csv").absolute()), "C:b.csv", ".profile", "", "a\nb"):
        assert "is invalid" in send_file(name, b"n\n")["error"]
    assert read_user_files() == {"job": None, "job/a.csv": b"n\n1\n", "job/a-2.csv": b"n\n2\n"}


def test_browser_is_opened_with_an_address_that_works_once(start_server):
    write_file("browser.py", "import pathlib, sys\npathlib.Path('url.txt').write_text(sys.argv[1])")
    server = start_server(browser_command=f"{sys.executable} browser.py %s")
    url_file, deadline = Path("url.txt"), time.monotonic() + TIMEOUT_SECONDS
    while not (url_file.exists() and url_file.read_text()):
        assert time.monotonic() < deadline
        assert send_request(server, "/").status == 403
    launch_path = urlsplit(url_file.read_text()).path
    assert launch_path != server.path
    assert send_request(server, launch_path).getheader("Location") == server.path
    assert send_request(server, launch_path).status == 403


def test_occupied_port_and_absent_directory_are_reported(start_server, command):
    port = start_server().port
    assert f"The port {port} is not available" in command("studio", "--no-browser", "--port", port, status=1).stderr
    assert "There is no directory" in command("studio", "--no-browser", "absent/main.recipe", status=1).stderr


def test_other_commands_import_nothing_of_the_studio(command):
    imports = command("do", "Create the dataset A:\n  n\n  1", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "ladle.cli.commands" in imports
    assert "nicegui" not in imports and "ladle.studio" not in imports
