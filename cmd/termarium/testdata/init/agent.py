"""A small agent for the test of `client init`. It puts a date before each prompt, and asks before its one tool."""
import json
import os
import tty
import urllib.request

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
TOOL = {"name": "terminal", "parameters": {"properties": {"cmd": {"type": "string"}}, "required": ["cmd"]}}
transcript, messages = [], []


def draw(*footer):
    os.write(1, ("\x1b[?2026h\x1b[H\x1b[2J" + "\r\n".join(transcript[-20:] + list(footer)) + "\x1b[?2026l").encode())


def allowed(command):
    at = 0
    while True:
        draw("$ " + command, "Run this command?", *[(" ❯ " if i == at else "   ") + o for i, o in enumerate(["Yes", "No"])])
        keys = os.read(0, 64)
        if keys == b"\r":
            return at == 0
        at = int(keys.endswith(b"B"))


def turn(prompt):
    transcript.append("> " + prompt)
    messages.append({"role": "user", "content": "<date>today</date>\n" + prompt})
    while True:
        draw("Working (esc to stop)")
        body = json.dumps({"messages": messages, "tools": [{"type": "function", "function": TOOL}]})
        messages.append(json.load(urllib.request.urlopen(URL, body.encode()))["choices"][0]["message"])
        if not messages[-1].get("tool_calls"):
            return transcript.append(f"* {messages[-1]['content']} ({prompt})")
        call = messages[-1]["tool_calls"][0]
        command = json.loads(call["function"]["arguments"])["cmd"]
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(allowed(command) and os.system(command))})


tty.setraw(0)
os.write(1, b"\x1b[?2004h\x1b]11;?\x1b\\")
size = os.get_terminal_size(0)
transcript.append(f"{size.lines}x{size.columns} on {os.read(0, 64)[5:-2].decode()}")
text = ""
while True:
    draw(*("> " + text).split("\n"), "─" * 40)
    keys = os.read(0, 65536).decode()
    if keys != "\r":
        text += keys.replace("\x1b[200~", "").replace("\x1b[201~", "")
    elif text == "/bye":
        break
    else:
        turn(text)
        text = ""
