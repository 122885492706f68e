apiVersion: v2
name: traefik
description: Runs Traefik from the values in config/traefik, in place of Traefik's own chart, which is not packaged.
version: 0.1.0
