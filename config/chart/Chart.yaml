apiVersion: v2
name: liveroute
description: Traefik routes that are live when they say so.
type: application
version: 0.1.0
