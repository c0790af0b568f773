"""A client whose true behaviour is its prompt. Like a real one, it hides the failures of its model and its server."""
import io
import json
import os
import socket
import subprocess
import sys
import time
import tty

transcript = []


def draw(*footer):
    os.write(1, ("\x1b[?2026h\x1b[H\x1b[2J" + "\r\n".join(transcript + list(footer)) + "\x1b[?2026l").encode())


def log(line):
    """Takes a new block of the disk each time, and crashes if there is none."""
    with open(os.path.expanduser("~/log"), "a") as f:
        f.write(line.ljust(8191) + "\n")


def ask_model(prompt):
    body = json.dumps({"model": "m", "stream": True, "messages": [{"role": "user", "content": prompt}]})
    host, port = os.environ["TERMARIUM_MODEL_URL"].removeprefix("http://").split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(f"POST /v1/messages HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        if b"message_stop" not in connection.makefile("rb").read():
            raise ConnectionError("the model failed")


def ask_server(method, params):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    if not replies.readline():
        raise ConnectionError("the server has gone")


def think(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def turn(behaviour):
    think(0.2)
    time.sleep(0.3)
    ask_model(behaviour)
    log(behaviour)
    if behaviour == "hangs":
        time.sleep(3600)
    elif behaviour == "crashes":
        sys.exit(3)
    elif behaviour == "refuses":
        server.stdin.close()
        server.wait()
        return
    elif behaviour == "asks":
        draw("Allow tool pulse?", " ❯ 1. Yes", "   2. No")
        os.read(0, 64)
        draw("> ", "─" * 40, "esc to interrupt")
    ask_server("tools/call", {"name": "pulse", "arguments": {}})
    ask_model(behaviour)


log("start")
server = subprocess.Popen(os.environ["SERVER"].split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
replies = io.BufferedReader(server.stdout)
ask_server("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "subject", "version": "1"}})
tty.setraw(0)
os.write(1, b"\x1b[?2004h")
text = ""
while True:
    draw("> " + text, "─" * 40, "? for help")
    keys = os.read(0, 4096).decode()
    if keys != "\r":
        text += keys.replace("\x1b[200~", "").replace("\x1b[201~", "")
        continue
    transcript.append("> " + text)
    draw("> ", "─" * 40, "esc to interrupt")
    try:
        turn(text)
    except ConnectionError:
        transcript.append("Sorry, that did not work.")
    text = ""
    transcript.append("Done in 1s")
