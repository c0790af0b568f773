"""A small terminal client for tests. A prompt's first word says what it does."""
import os
import subprocess
import sys
import time
import tty

LOG = os.path.expanduser("~/.my-client/log")
transcript, text, allowed = [], "", False


def draw(*footer):
    rows = transcript[-20:] + list(footer)
    os.write(1, ("\x1b[?2026h\x1b[H\x1b[2J" + "\r\n".join(rows) + "\x1b[?2026l").encode())


def composer(footer):
    draw(*("> " + text).split("\n"), "─" * 40, footer)


def log(line):
    with open(LOG, "a") as f:
        f.write(line + "\n")


def ask(question):
    options, at = ["No", "Yes, once", "Yes, always"], 0
    while True:
        draw(question, *[(" ❯ " if i == at else "   ") + f"{i + 1}. {o}" for i, o in enumerate(options)])
        keys = os.read(0, 64)
        at = (at + keys.count(b"B") - keys.count(b"A")) % len(options)
        if b"\r" in keys:
            log("answer " + options[at])
            return options[at]


def turn(prompt):
    global allowed
    log("prompt " + prompt)
    transcript.extend(("> " + prompt).split("\n"))
    composer("esc to interrupt")
    word = prompt.split()[0]
    if word == "call" and not allowed:
        allowed = ask("Allow tool pulse?") == "Yes, always"
    elif word == "spawn":
        subprocess.run(["/bin/true", "two words"])
    elif word == "crash":
        sys.exit(3)
    elif word == "hang":
        time.sleep(3600)
    transcript.append("Done in 1s")


os.makedirs(os.path.dirname(LOG), exist_ok=True)
log("start")
if os.path.exists("broken"):
    time.sleep(3600)
tty.setraw(0)
os.write(1, b"\x1b[?2004h")
while True:
    composer("? for help")
    keys = os.read(0, 65536).decode()
    if keys == "\r":
        prompt, text = text, ""
        turn(prompt)
    elif not keys:
        break
    else:
        text += keys.replace("\x1b[200~", "").replace("\x1b[201~", "").replace("\r", "\n")
