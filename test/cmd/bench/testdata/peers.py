"""Offers JupyterHub's own Proxy classes over HTTP, each at its defaults but for addresses."""

import asyncio
import sys
from unittest.mock import patch

from jupyterhub.objects import Hub
from jupyterhub.proxy import ConfigurableHTTPProxy
from jupyterhub_traefik_proxy.fileprovider import TraefikFileProviderProxy
from tornado import web
from traitlets.config import Application

ip, target, size = sys.argv[1:]
proxies = {}


class App(Application):
    internal_ssl = False
    subdomain_host = statsd_host = ""


class Route(web.RequestHandler):
    async def post(self, peer, name):
        await proxies[peer].add_route(f"/user/{name}/", target, {"user": name})

    async def delete(self, peer, name):
        await proxies[peer].delete_route(f"/user/{name}/")


async def fill(proxy):
    for i in range(int(size)):
        await proxy.add_route(f"/user/old-{i}/", target, {"user": f"old-{i}"})


async def main():
    common = {"app": App(), "hub": Hub()}
    proxies["traefik-proxy"] = TraefikFileProviderProxy(
        public_url=f"http://{ip}:8001",
        traefik_api_url=f"http://{ip}:8099",
        traefik_api_username="bench",
        traefik_api_password="bench",
        **common,
    )
    proxies["chp"] = ConfigurableHTTPProxy(
        public_url=f"http://{ip}:8002", api_url=f"http://{ip}:8098", auth_token="bench", **common
    )
    for proxy in proxies.values():
        await proxy.start()
    await fill(proxies["chp"])
    # In one write: route by route, its Traefik would fall minutes behind.
    slow = proxies["traefik-proxy"]
    with patch.object(slow, "_wait_for_route"), patch.object(slow, "_persist_dynamic_config"):
        await fill(slow)
    await slow.add_route("/last/", target, {})
    web.Application([(r"/([^/]+)/([^/]+)", Route)]).listen(8000, ip)
    print("peers are up", flush=True)
    try:
        await asyncio.to_thread(sys.stdin.read)
    finally:
        for proxy in proxies.values():
            if stopping := proxy.stop():
                await stopping


asyncio.run(main())
