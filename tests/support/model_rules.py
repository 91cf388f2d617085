"""The conversations that the real APIs refuse."""

import json
import re

from tests.support.model_streams import signature

NAME = r"[A-Za-z0-9_-]{1,64}"


class InvalidRequestError(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise InvalidRequestError(complaint)


class Pairing:
    """Every call is answered once, before anything else is said."""

    def __init__(self, id_pattern):
        self.id_pattern, self.seen, self.waiting = id_pattern, set(), set()

    def call(self, call_id, name):
        require(re.fullmatch(self.id_pattern, call_id), f"the id {call_id!r} does not match the pattern")
        require(re.fullmatch(NAME, name), f"the name {name!r} does not match the pattern")
        require(call_id not in self.seen, f"the id {call_id} is used twice")
        self.seen.add(call_id)
        self.waiting.add(call_id)

    def result(self, call_id):
        require(call_id in self.waiting, f"the result for {call_id} answers no call")
        self.waiting.remove(call_id)

    def settled(self):
        require(not self.waiting, f"no result follows {sorted(self.waiting)}")


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def chat_completions(body):
    """OpenAI's rules, and those of servers that parse arguments and apply a strict chat template."""
    require(body.get("messages"), "messages is empty")
    require(body.get("tools") != [], "tools is an empty array")
    pairing, previous = Pairing(r".{1,40}"), None
    for message in body["messages"]:
        role = message["role"]
        if role == "tool":
            require(isinstance(message["content"], str), "a tool message holds only text")
            pairing.result(message["tool_call_id"])
        else:
            pairing.settled()
            require(role != previous, "roles must alternate")
            require(message.get("content") or message.get("tool_calls"), f"the {role} message is empty")
            require(message.get("tool_calls") != [], "tool_calls is an empty array")
        for call in message.get("tool_calls", ()):
            require(_is_json_object(call["function"]["arguments"]), "arguments must hold a JSON object")
            pairing.call(call["id"], call["function"]["name"])
        previous = role
    pairing.settled()


def responses(body):
    require(body.get("input"), "input is empty")
    pairing = Pairing(r".{1,64}")
    for item, following in zip(body["input"], [*body["input"][1:], {"role": "user"}], strict=True):
        match item.get("type", "message"):
            case "function_call":
                pairing.call(item["call_id"], item["name"])
            case "function_call_output":
                pairing.result(item["call_id"])
            case "reasoning":
                require(item.get("encrypted_content", "").startswith(signature("")), "bad encrypted content")
                require(following.get("role") != "user", "reasoning lacks its required following item")
            case "message":
                if item["role"] == "user":
                    pairing.settled()
            case other:
                require(False, f"{other} is not a kind of item")
    pairing.settled()


def anthropic_messages(body):
    messages = body.get("messages")
    require(body.get("max_tokens"), "max_tokens is required")
    require(messages and messages[0]["role"] == messages[-1]["role"] == "user", "start and end with the user")
    pairing, blocks = Pairing(r"[A-Za-z0-9_-]+"), list(body.get("system", ()))
    for message in messages:
        content = message["content"]
        require(content, "a message is empty")
        if message["role"] == "assistant":
            pairing.settled()
            require(content[-1]["type"] != "thinking", "an assistant message cannot end in thought")
        for block in content:
            blocks += [block, *block.get("content", ())]
            if block["type"] == "tool_use":
                require(body.get("tools"), "tool_use blocks need the tools parameter")
                require(isinstance(block["input"], dict), "input must be a dictionary")
                pairing.call(block["id"], block["name"])
            elif block["type"] == "tool_result":
                pairing.result(block["tool_use_id"])
            elif message["role"] == "user":
                pairing.settled()
        if message["role"] == "user":
            pairing.settled()
    for block in blocks:
        require(block["type"] in ("text", "image", "tool_use", "tool_result", "thinking"), "unknown block type")
        require(block["type"] != "text" or block["text"].strip(), "text blocks must not be blank")
        if block["type"] == "thinking":
            require(block["signature"] == signature(block["thinking"]), "Invalid `signature` in `thinking` block")
    require(sum("cache_control" in block for block in blocks) <= 4, "more than 4 cache_control blocks")


def ollama_chat(body):
    for message in body["messages"]:
        require(isinstance(message.get("content", ""), str), "content must be a string")
        require(not any(image.startswith("data:") for image in message.get("images", ())), "illegal base64")
        for call in message.get("tool_calls", ()):
            require(isinstance(call["function"]["arguments"], dict), "arguments must be an object")
