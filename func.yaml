specVersion: 0.36.0
name: liveroute
runtime: go
created: 2026-12-25T00:00:00Z
