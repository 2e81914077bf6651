"""The product as a service: its deployments, their schedules, `serve` and `doctor`.

Importing this package imports neither Prefect nor Ray.
"""
