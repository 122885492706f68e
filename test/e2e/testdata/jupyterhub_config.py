"""A stock Hub, but for a spawner that asks the test for a pod's address."""

import json
import os
import sys
from urllib.request import urlopen

c = get_config()  # noqa: F821


def give_pod(spawner):
    with urlopen(os.environ["TEST_NEW_POD"]) as answer:
        spawner.ip = answer.read().decode()
    spawner.ssl_alt_names = [f"IP:{spawner.ip}"]


c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.allow_named_servers = True
c.JupyterHub.cleanup_servers = False
c.JupyterHub.services = [{"name": "test", "api_token": os.environ["TEST_ADMIN_TOKEN"]}]
c.JupyterHub.load_roles = [{"name": "admin", "services": ["test"]}]

c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = os.getcwd() + "/home-{username}"
c.Spawner.pre_spawn_hook = give_pod
c.Spawner.port = 8888
c.Spawner.cmd = [sys.executable, "-m", "jupyterhub.singleuser", "--allow-root"]
c.Spawner.http_timeout = c.Spawner.start_timeout = 180
c.Spawner.poll_interval = 3600  # so that the Hub does not notice a dead server

for name, value in json.loads(os.environ["TEST_SETTINGS"]).items():
    section, _, trait = name.partition(".")
    c[section][trait] = value

exec(os.environ.get("TEST_EXTRA_CONFIG", ""))  # as the chart runs hub.extraConfig
