# Values for the Zero to JupyterHub chart, which make the Hub a provider for oauth2-proxy. For daskhub, put them under the key jupyterhub.
hub:
  extraEnv:
    LOGIN_CLIENT_SECRET:
      valueFrom:
        secretKeyRef: {name: oauth2-proxy, key: client-secret}
  extraConfig:
    login: |
      import os

      from jupyterhub.apihandlers.base import APIHandler
      from tornado import web

      class UserInfo(APIHandler):
          """Gives the user's name in the one field that oauth2-proxy checks."""

          def get(self):
              user = self.current_user
              if user is None or not hasattr(user, "groups"):
                  raise web.HTTPError(403)
              groups = [group.name for group in user.groups]
              self.write({"email": user.name, "user": user.name, "groups": groups})

      c.JupyterHub.extra_handlers.append((r"/api/userinfo", UserInfo))
      c.JupyterHub.services.append({
          "name": "login",
          "api_token": os.environ["LOGIN_CLIENT_SECRET"],
          "oauth_redirect_uri": "https://login.apps.example.org/oauth2/callback",
          "oauth_no_confirm": True,
      })
      # Without the chart's loadRoles.user, this is the whole role. With it, add the second scope there.
      c.JupyterHub.load_roles.append({"name": "user", "scopes": ["self", "access:services!service=login"]})
