"""A scripted model's replies in the guided loop."""

import json


def kind(name):
    return json.dumps({"kind": name})


def place(label, cause="It is wrong."):
    return json.dumps({"cause": cause, "place": label})


def tool(name):
    return json.dumps({"tool": name})


def fenced(code):
    return f"```python\n{code}\n```"
