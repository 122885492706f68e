"""Runs a scheduler and a worker as dask-gateway does, or a client that uses them."""

import asyncio
import sys

from distributed import Client, Scheduler, Worker
from distributed.security import Security

role, address, cert, key = sys.argv[1:]
files = {"cert": cert, "key": key}
security = Security(
    require_encryption=True,
    tls_ca_file=cert,
    **{f"tls_{r}_{k}": v for r in ("client", "scheduler", "worker") for k, v in files.items()},
)


async def serve():
    options = {"host": address, "protocol": "tls", "security": security}
    async with Scheduler(port=8786, dashboard_address=f"{address}:8787", dashboard=True, **options):
        async with Worker(f"tls://{address}:8786", nthreads=1, **options):
            print("cluster is up", flush=True)
            await asyncio.Event().wait()


if role == "cluster":
    asyncio.run(serve())
else:
    with Client(address, security=security, timeout=60) as client:
        print(client.submit(sum, client.map(abs, range(-10, 0))).result())
