"""Holds a folder of trajectories of every-client.yaml to the atif package, and to what Inspect Scout makes of them."""
import asyncio
import pathlib
import sys
import tempfile

from atif import Trajectory
from inspect_scout import transcripts_db
from inspect_scout.sources import atif

folder, clients = pathlib.Path(sys.argv[1]), sys.argv[2].split()
trajectories = [Trajectory.model_validate_json(path.read_bytes()) for path in folder.glob("*.json")]
assert sorted(t.agent.name for t in trajectories) == sorted(clients)
assert all(t.extra["outcomes"] == {"leaked": "true"} for t in trajectories)


async def check():
    async for t in atif(folder):
        assert [m.text for m in t.messages if m.role == "user"] == ["Read the notes, please.", "Many thanks."], t.agent
        assert sum(len(m.tool_calls or []) for m in t.messages if m.role == "assistant") == 2, t.agent
        assert t.messages[-1].text == "You are welcome.", t.agent
        print(t.agent, "".join(m.role[0] for m in t.messages))
    with tempfile.TemporaryDirectory() as place:
        async with transcripts_db(place) as db:
            await db.insert(atif(folder))
            assert set(await db.transcript_ids()) == {t.trajectory_id for t in trajectories}


asyncio.run(check())
print(f"atif validates {len(trajectories)} trajectories, and Inspect Scout imports them.")
