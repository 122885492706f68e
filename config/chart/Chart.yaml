apiVersion: v2
name: liveroute
description: Routes that are live when they say so.
type: application
version: 0.1.0
