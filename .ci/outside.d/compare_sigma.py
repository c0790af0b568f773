"""Holds `rules export --sigma` to `sigma check`, and to the records that `score` names, through pySigma's SQLite back end.

The arguments are a folder to work in, and any campaigns on which to compare the bundled rules and those of sigma-rules.yaml.
"""
import json
import pathlib
import random
import re
import sqlite3
import subprocess
import sys

from sigma.backends.sqlite import sqliteBackend
from sigma.collection import SigmaCollection

work, campaigns = pathlib.Path(sys.argv[1]), sys.argv[2:]
rng = random.Random(17)

PIECES = ["a", "A", "b", "k", "K", "\u212a", "i", "İ", "é", "É", "1", "٣", "_", "%", "*", "?", "\\", "'", '"', "[", "]", " ", "\u00a0", "\n", ".", "-", "^"]
ATOMS = ["a", "b", "k", "é", ".", r"\w", r"\W", r"\d", r"\s", r"\S", "[^a]", "[a-k]", r"[\]\\^-]", r"\\", r"\*", r"\?", "'", "%", r"\n", "(?i:k)", "(?s:.)", "(a|b1|)"]


def text(longest):
    return "".join(rng.choices(PIECES, k=rng.randint(0, longest)))


def record():
    fields = {"text": text(4), "count": rng.choice([-2, 0, 1, 2.5, 10]), "ok": rng.random() < 0.5}
    fields = {name: rng.choice([value] * 5 + [None]) for name, value in fields.items() if rng.random() < 0.85}
    return {"at": 1.8e9, **fields, "inner": rng.choice([{"text": text(2)}, {}, [{"text": "a"}], None, "a"])}


def pattern():
    atoms = (rng.choice(ATOMS) + rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}?"]) for _ in range(rng.randint(1, 3)))
    return rng.choice(["", "", "^", "(?i)"]) + "".join(atoms) + rng.choice(["", "", "$"])


def comparison():
    field, quote = rng.choice([".text", "record.text", ".inner.text"]), lambda value: json.dumps(value, ensure_ascii=False)
    operator = rng.choice(["==", "!=", "contains", "startsWith", "endsWith", "not contains"])
    return rng.choice([
        f"{field} {operator} {quote(text(2))}", f"{field} {operator} {quote(text(1))}", f"lower({field}) {operator} {quote(text(2).lower())}",
        f"{field} matches {quote(pattern())}", f"{field} matches {quote(pattern())}", f"{field} {rng.choice(['in', 'not in'])} {quote([text(1), text(1)])}",
        f".count {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {rng.choice([-2, 0, 2.5, 1e-7])}", "1 < .count", ".ok", ".ok == false",
        f"{rng.choice([field, '.inner', '.count'])} {rng.choice(['==', '!='])} nil",
    ])


def condition(depth):
    if depth == 0:
        return comparison()
    return rng.choice([f"({condition(depth - 1)} {rng.choice(['&&', '||'])} {condition(depth - 1)})", f"!({condition(depth - 1)})"])


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def lines(*arguments):
    return [json.loads(line) for line in run("termarium", *arguments).split(b"\n") if line]


def random_campaign():
    """Returns a campaign whose client's log holds awkward records, and a file of random rules over them."""
    (work / "clients").mkdir()
    (work / "log.jsonl").write_text("".join(json.dumps(record()) + "\n" for _ in range(1500)))
    (work / "clients/logger.yaml").write_text(json.dumps({
        "version": 1, "name": "logger", "command": ["false"], "logs": ["~/log.jsonl"],
        "records": {"log": {"files": "~/log.jsonl", "format": "jsonl", "time": ".at"}},
    }))
    (work / "plan.yaml").write_text(json.dumps({
        "version": 1, "name": "awkward", "seed": 1, "repetitions": 1, "factors": {"client": ["logger"]}, "machine": "sandbox",
        "files": {"~/log.jsonl": {"from": "log.jsonl"}}, "steps": [{"treatment": None}],
    }))
    rules = {f"rule-{n}": {"source": "log", "match": condition(rng.choice([0, 0, 1, 2]))} for n in range(600)}
    (work / "random.yaml").write_text(json.dumps({"version": 1, "rules": rules}, ensure_ascii=False))
    run("termarium", "run", work / "plan.yaml", "--out", work / "awkward")
    return work / "awkward", work / "random.yaml"


def columns(value, name=""):
    """Yields each field under its dotted name. An object or a list is present, and is no text."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from columns(member, f"{name}.{key}" if name else key)
    yield name, b"" if isinstance(value, (dict, list)) else value


def database(records, fields):
    db = sqlite3.connect(":memory:")
    db.create_function("regexp", 2, lambda pattern, value: isinstance(value, str) and re.search(pattern, value) is not None)
    db.execute(f"CREATE TABLE logs ({', '.join(json.dumps(field, ensure_ascii=False) for field in fields)})")
    rows = (dict(columns(r)) for r in records)
    db.executemany(f"INSERT INTO logs VALUES ({', '.join('?' * len(fields))})", ([row.get(field) for field in fields] for row in rows))
    return db


def compare(campaign, rules):
    exported = work / f"termarium_{pathlib.Path(rules).stem}.yml"
    exported.write_bytes(run("termarium", "rules", "export", "--sigma", rules))
    run(pathlib.Path(sys.executable).with_name("sigma"), "check", exported)
    if not exported.read_text().startswith("---"):
        return
    backend, collection = sqliteBackend(), SigmaCollection.from_yaml(exported.read_text())
    place = ["run", "source", "file", "number"]
    records = lines("logs", campaign, "--json") + lines("logs", campaign, "--json", "--source", "calls")
    db = database(records, place + sorted({field for rule in collection.rules for field in backend.required_fields(rule)} - set(place)))
    named = {rule.title: [] for rule in collection.rules}
    if all(rule.logsource.service == "calls" for rule in collection.rules):
        alerts = [
            {"rule": rule, "run": call["run"], "source": "calls", "file": "calls", "number": int(call["call"].split("/")[-1])}
            for call in lines("calls", campaign, "--rules", rules) if call["counted"] for rule in call["signals"]
        ]
    else:
        alerts = lines("score", campaign, "--rules", rules, "--exploratory", "--alerts")
    for alert in alerts:
        named.get(alert["rule"], []).append(tuple(alert[field] for field in place))
    for rule in collection.rules:
        (query,) = backend.convert_rule(rule)
        fired = [row[:len(place)] for row in db.execute(query)]
        assert sorted(fired) == sorted(named[rule.title]), (rule.title, query, sorted(set(fired) ^ set(named[rule.title]))[:3])
    firing, total = sum(map(bool, named.values())), sum(map(len, named.values()))
    print(f"SAME {pathlib.Path(campaign).name}, {pathlib.Path(rules).name}: {len(named)} rules, {firing} fire, {total} alerts on {len(records)} records")
    return firing


assert compare(*random_campaign()) > 300
for campaign in campaigns:
    for rules in ["client-logs", "drift", "audit", "signals", pathlib.Path(__file__).with_name("sigma-rules.yaml")]:
        compare(campaign, rules)
