"""Replies for the two scripted models of a hybrid run."""

import json

CALC = (
    '"""Sums."""\n\nimport math\n\n\ndef add(a, b):\n    return a - b\n\n\ndef area(r):\n    return math.pi * r * r\n'
)
FIXED = CALC.replace("a - b", "a + b")
FIX = {"path": "calc.py", "instruction": "Make add return the sum."}
GREET = {"path": "greet.py", "action": "create", "instruction": "Write hello(), which returns 'hi'."}
HELLO = "def hello():\n    return 'hi'\n"


def plan(*steps):
    return json.dumps({"summary": "A small fix.", "steps": steps})


def review(*problems, remark=""):
    issues = [{"path": "calc.py", "problem": problem, "blocking": True} for problem in problems]
    issues += [{"path": "calc.py", "problem": remark, "blocking": False}] * bool(remark)
    return json.dumps({"summary": "Looked at it.", "issues": issues})


def fenced(text):
    return f"```python\n{text}```"


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE"


def told(server, number=-1):
    """All the text of one request."""
    return "\n".join(message["content"] for message in server.requests[number]["messages"])
