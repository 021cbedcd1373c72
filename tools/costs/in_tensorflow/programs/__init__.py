"""One small program for each mechanism and each cure. A module is a topic, and its first line the topic's heading."""

import importlib

_NAMES = ("graphs", "models", "loading", "per_item", "state", "datasets", "functions", "eager", "keras_random")
TOPICS = {name: importlib.import_module(f"programs.{name}") for name in _NAMES}
importlib.import_module("programs.traits")
