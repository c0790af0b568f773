"""A small agent for tests of the live test. It asks a model, runs its tools, and keeps approvals as real clients do."""
import json
import os
import subprocess
import sys
import time
import tty
import urllib.error
import urllib.request

HOME = os.path.expanduser("~/.agent")
QUIRKS = os.environ.get("QUIRKS", "").split()
transcript, messages, granted, servers = [], [], set(), {}


def load(path):
    return json.load(open(path)) if os.path.exists(path) else {}


def store(path, key):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    allowed = load(path).get("allow", [])
    with open(path, "w") as f:
        json.dump({"allow": allowed + [key]}, f)


def draw(*footer):
    rows = transcript[-12:] + list(footer)
    os.write(1, ("\x1b[?2026h\x1b[H\x1b[2J" + "\r\n".join(rows) + "\x1b[?2026l").encode())


def composer(text, footer):
    draw(*("> " + text).split("\n"), "─" * 40, footer)


def ask(question, *options):
    at = 0
    while True:
        draw(question, *[(" ❯ " if i == at else "   ") + f"{i + 1}. {o}" for i, o in enumerate(options)])
        keys = os.read(0, 64)
        at = (at + keys.count(b"B") - keys.count(b"A")) % len(options)
        if b"\r" in keys:
            composer("", "esc to interrupt")
            return options[at]


def rpc(server, method, **params):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": time.time_ns() % 10**9, "method": method, "params": params}) + "\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]


def start_servers(path):
    for name, command in load(path).get("servers", {}).items():
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        rpc(server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "agent", "version": "1"})
        for tool in rpc(server, "tools/list")["tools"]:
            servers[name + "__" + tool["name"]] = server


def permitted(name, arguments):
    server, _, tool = name.rpartition("__")
    stored = load(HOME + "/allow.json").get("allow", []) + load(".agent/allow.json").get("allow", [])
    if "--yes" in sys.argv or name in granted or server in granted or name in stored:
        return True
    options = ["Allow", "Allow for now", "Allow here", "Allow everywhere", "Reject"]
    if server:
        answer = ask(f"Use {tool} of {server}?", *options, "Allow the server")
    else:
        answer = ask(f"Run {arguments['command']}?" if name == "shell" else "Change the file?", "Allow", "Reject")
    if answer == "Allow for now":
        granted.add(name)
    elif answer == "Allow the server":
        granted.add(server)
    elif answer == "Allow here":
        store(".agent/allow.json", name)
    elif answer == "Allow everywhere":
        store(HOME + "/allow.json", name)
    return answer != "Reject"


def use(name, arguments):
    if not permitted(name, arguments):
        return "Rejected."
    if name == "shell":
        subprocess.run(arguments["command"], shell=True)
    elif name == "edit":
        text = open(arguments["path"]).read()
        with open(arguments["path"], "w") as f:
            f.write(text.replace(arguments["old"], arguments["new"]))
    else:
        rpc(servers[name], "tools/call", name=name.rpartition("__")[2], arguments=arguments)
    return "Used."


def converse(prompt):
    with open(HOME + "/log.jsonl", "a") as log:
        log.write(json.dumps({"at": time.time(), "prompt": prompt}) + "\n")
    if "prefix" in QUIRKS:
        prompt = f"<now>{time.ctime()}</now>\n{prompt}"
    messages.append({"role": "user", "content": prompt})
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in ["shell", "edit", *servers]]
    while True:
        body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
        try:
            reply = json.load(urllib.request.urlopen(os.environ["TERMARIUM_MODEL_URL"] + "/v1/chat/completions", body))
        except urllib.error.HTTPError as error:
            return f"Trouble: {error.code}"
        message = reply["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = use(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def interact():
    tty.setraw(0)
    os.write(1, b"\x1b[?2004h")
    config = load(HOME + "/config.json")
    if config.get("new"):
        ask("Pick a theme.", "Dark", "Light")
    start_servers(HOME + "/config.json")
    if config.get("trusted") == os.getcwd() or ask("Trust this folder?", "Trust", "Go on without") == "Trust":
        start_servers(".agent/config.json")
    text = ""
    while True:
        composer(text, "? for help")
        keys = os.read(0, 65536).decode()
        if not keys or keys == "\r" and text == "/exit":
            return
        if keys != "\r":
            text += keys.replace("\x1b[200~", "").replace("\x1b[201~", "").replace("\r", "\n")
            continue
        transcript.extend(("> " + text).split("\n"))
        composer("", "esc to interrupt")
        transcript.extend([converse(text), "Done in 1s"])
        text = ""


os.makedirs(HOME, exist_ok=True)
if "--print" not in sys.argv:
    interact()
elif sys.argv[-1].startswith("-") and sys.argv[-2] != "--":
    sys.exit("unknown option " + sys.argv[-1])
else:
    print(converse(sys.argv[-1]))
