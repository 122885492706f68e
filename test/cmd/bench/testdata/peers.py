"""Offers JupyterHub's own Proxy classes over HTTP, each at its defaults but for addresses."""

import asyncio
import sys

from jupyterhub.objects import Hub
from jupyterhub.proxy import ConfigurableHTTPProxy
from jupyterhub_traefik_proxy.fileprovider import TraefikFileProviderProxy
from tornado import web
from traitlets.config import Application

ip, target = sys.argv[1:]
proxies = {}


class App(Application):
    internal_ssl = False
    subdomain_host = statsd_host = ""


class Route(web.RequestHandler):
    async def post(self, peer, name):
        await proxies[peer].add_route(f"/user/{name}/", target, {"user": name})

    async def delete(self, peer, name):
        await proxies[peer].delete_route(f"/user/{name}/")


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
    web.Application([(r"/([^/]+)/([^/]+)", Route)]).listen(8000, ip)
    print("peers are up", flush=True)
    try:
        await asyncio.to_thread(sys.stdin.read)
    finally:
        for proxy in proxies.values():
            if stopping := proxy.stop():
                await stopping


asyncio.run(main())
