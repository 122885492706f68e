"""Runs a scheduler with its dashboard at each of some addresses."""

import asyncio
import sys

from distributed import Scheduler


async def serve():
    for ip in sys.argv[1:]:
        await Scheduler(host=ip, port=8786, dashboard_address=f"{ip}:8787", dashboard=True)
    print("dashboards are up", flush=True)
    await asyncio.Event().wait()


asyncio.run(serve())
