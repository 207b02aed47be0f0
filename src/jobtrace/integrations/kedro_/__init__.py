"""Kedro: sessions, pipelines, nodes, datasets and hooks."""
