"""What each API sends for a scripted turn, and how it lists its models."""

import hashlib
import json
from dataclasses import dataclass

END_OF_TEXT = object()
INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass
class Chunk:
    """An event that carries a piece of the reply's text."""

    text: str
    event: dict


def count_tokens(body):
    """A stand-in for a tokenizer: four characters of the prompt's JSON are a token."""
    return len(json.dumps([body.get(part) for part in ("system", "instructions", "tools", "messages", "input")])) // 4


def signature(reasoning):
    return f"signed:{reasoning}"


def _pieces(text, turn):
    return [text[start : start + turn.chunk_size] for start in range(0, len(text), turn.chunk_size)]


def _calls(turn, prefix):
    for index, (name, arguments) in enumerate(turn.calls):
        yield f"{prefix}_{index}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


def chat_completions(turn, number):
    def event(finish=None, **delta):
        return {"id": f"chat{number}", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield event(role="assistant", content=None)
    yield from (event(reasoning_content=piece) for piece in _pieces(turn.reasoning, turn))
    yield from (Chunk(piece, event(content=piece)) for piece in _pieces(turn.text, turn))
    yield END_OF_TEXT
    for index, (call_id, name, arguments) in enumerate(_calls(turn, f"call_{number}")):
        function = {"name": name, "arguments": ""}
        yield event(tool_calls=[{"index": index, "id": call_id, "type": "function", "function": function}])
        for piece in _pieces(arguments, turn):
            yield event(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield event("length" if turn.cut_off else "tool_calls" if turn.calls else "stop")
    yield {"choices": [], "usage": {"prompt_tokens": turn.tokens[0], "completion_tokens": turn.tokens[1]}}
    yield "[DONE]"


def responses(turn, number):
    items = []

    def event(kind, **fields):
        return {"type": f"response.{kind}", "output_index": len(items), **fields}

    def done(item):
        yield event("output_item.done", item=item)
        items.append(item)

    yield {"type": "response.created", "response": {"status": "in_progress"}}
    if turn.reasoning:
        yield event("reasoning_summary_text.delta", delta=turn.reasoning)
        encrypted = signature(turn.reasoning)
        yield from done({"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": encrypted})
    yield from (Chunk(piece, event("output_text.delta", delta=piece)) for piece in _pieces(turn.text, turn))
    yield END_OF_TEXT
    if turn.text:
        phase = "commentary" if turn.calls else "final_answer"
        content = [{"type": "output_text", "text": turn.text}]
        yield from done({"type": "message", "role": "assistant", "phase": phase, "content": content})
    for call_id, name, arguments in _calls(turn, f"call_{number}"):
        item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        yield event("output_item.added", item=item | {"arguments": ""})
        yield from (event("function_call_arguments.delta", delta=p) for p in _pieces(arguments, turn))
        yield from done(item | {"arguments": arguments})
    response = {
        "output": items,
        "usage": {
            "input_tokens": turn.tokens[0],
            "output_tokens": turn.tokens[1],
            "input_tokens_details": {"cached_tokens": 5},
        },
        "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None,
    }
    yield {"type": "response.incomplete" if turn.cut_off else "response.completed", "response": response}


def anthropic_messages(turn, number):
    index = -1

    def start(**block):
        nonlocal index
        index += 1
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(kind, **fields):
        return {"type": "content_block_delta", "index": index, "delta": {"type": f"{kind}_delta", **fields}}

    def stop():
        return {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": turn.tokens[0] - 5, "cache_read_input_tokens": 5, "output_tokens": 1}
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}
    yield {"type": "ping"}
    if turn.reasoning:
        yield start(type="thinking", thinking="", signature="")
        yield from (delta("thinking", thinking=piece) for piece in _pieces(turn.reasoning, turn))
        yield delta("signature", signature=signature(turn.reasoning))
        yield stop()
    if turn.text:
        yield start(type="text", text="")
        yield from (Chunk(piece, delta("text", text=piece)) for piece in _pieces(turn.text, turn))
    yield END_OF_TEXT
    if turn.text:
        yield stop()
    for call_id, name, arguments in _calls(turn, f"toolu_{number}"):
        yield start(type="tool_use", id=call_id, name=name, input={})
        yield from (delta("input_json", partial_json=piece) for piece in _pieces(arguments, turn))
        yield stop()
    reason = "max_tokens" if turn.cut_off else "tool_use" if turn.calls else "end_turn"
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": reason},
        "usage": {"output_tokens": turn.tokens[1]},
    }
    yield {"type": "message_stop"}


def ollama_chat(turn, number):
    def event(**message):
        return {"message": {"role": "assistant", "content": "", **message}, "done": False}

    yield from (event(thinking=piece) for piece in _pieces(turn.reasoning, turn))
    yield from (Chunk(piece, event(content=piece)) for piece in _pieces(turn.text, turn))
    yield END_OF_TEXT
    for _, name, arguments in _calls(turn, ""):
        # Ollama parses a call itself, and older versions give it no id.
        try:
            yield event(tool_calls=[{"function": {"name": name, "arguments": json.loads(arguments)}}])
        except ValueError as error:
            yield {"error": f"error parsing tool call: raw='{arguments}', err={error}"}
            return
    counts = {"prompt_eval_count": turn.tokens[0], "eval_count": turn.tokens[1]}
    yield event() | {"done": True, "done_reason": "length" if turn.cut_off else "stop", **counts}


def ollama_details(server, model):
    abilities = {
        "completion": not model.embedding,
        "embedding": model.embedding,
        "tools": server.calls_tools(model) and not model.embedding,
        "vision": model.vision,
    }
    return {
        "capabilities": [name for name, present in abilities.items() if present],
        "details": {"parameter_size": f"{model.billions}B"},
        "model_info": {"general.architecture": "llama", "llama.context_length": server.listed_context},
    } | ({"remote_host": model.remote_host} if model.remote_host else {})


def _ollama_tag(server, model):
    digest = hashlib.sha256(json.dumps(ollama_details(server, model)).encode()).hexdigest()
    tag = {"name": model.name, "model": model.name, "digest": digest}
    return tag | ({"remote_host": model.remote_host} if model.remote_host else {})


def _lm_studio_model(server, model):
    # Any request loads a model.
    instance = {"id": model.name, "config": {"context_length": server.listed_context or 131_072}}
    return {
        "type": "embedding" if model.embedding else "llm",
        "key": model.name,
        "params_string": f"{model.billions}B",
        "loaded_instances": [instance] if model.loaded or server.requests else [],
        "capabilities": {"vision": model.vision, "trained_for_tool_use": server.calls_tools(model)},
    }


def _openai_model(server, model):
    listed = {"id": model.name, "max_model_len": server.listed_context}
    if model.llama_cpp:
        listed["meta"] = {"n_params": int(model.billions * 1e9)}
    return listed


LISTINGS = {
    "/v1/models": lambda server: {
        "object": "list",
        "data": [_openai_model(server, model) for model in server.models],
    },
    "/api/version": lambda server: {"version": "0.0.0"},
    "/api/tags": lambda server: {"models": [_ollama_tag(server, model) for model in server.models]},
    "/api/v1/models": lambda server: {"models": [_lm_studio_model(server, m) for m in server.models]},
}
