"""A stand-in for Hugging Face on loopback, and a tiny Llama with random weights to put on it."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import safetensors.numpy
from gguf.vocab import bytes_to_unicode

REVISION = "a" * 40
PLAIN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
TOOLS_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{% for t in tools %}{{ t | tojson }}{% endfor %}<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}{% for c in m.tool_calls or [] %}"
    '<tool_call>\n{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}\n'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def tiny_llama(template=PLAIN_TEMPLATE, sentencepiece=False, **config):
    """The files of a safetensors repository. The model loads and runs, and talks nonsense."""
    special = ["<unk>", "<|im_start|>", "<|im_end|>"]
    letters = [*(f"<0x{n:02X}>" for n in range(256)), "▁", "a"] if sentencepiece else bytes_to_unicode().values()
    tokens = [*special, *letters, "aa"]
    width = 64
    shapes = {"model.embed_tokens": (len(tokens), width), "model.norm": (width,)}
    for part in ("input_layernorm", "post_attention_layernorm"):
        shapes[f"model.layers.0.{part}"] = (width,)
    for part in ("mlp.gate", "mlp.up", "mlp.down", "self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o"):
        shapes[f"model.layers.0.{part}_proj"] = (width, width)
    random = np.random.default_rng(0)
    weights = {f"{name}.weight": random.normal(0, 0.1, shape).astype(np.float16) for name, shape in shapes.items()}
    documents = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": len(tokens),
            "hidden_size": width,
            "intermediate_size": width,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "max_position_embeddings": 2048,
            "rms_norm_eps": 1e-5,
            **config,
        },
        "tokenizer.json": {
            "model": {
                "type": "BPE",
                "byte_fallback": sentencepiece,
                "vocab": {token: number for number, token in enumerate(tokens)},
                "merges": ["a a"],
            },
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": n, "content": token, "special": True} for n, token in enumerate(special)],
        },
        "tokenizer_config.json": {"bos_token": special[1], "eos_token": special[2], "chat_template": template},
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": safetensors.numpy.save(weights)}


class HubServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Repository name to file name to content.
        self.repos = {}
        self.downloaded = []
        self.stall = False
        self.disconnected = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        path = urlsplit(self.path).path
        repo, _, file = path.removeprefix("/api/models")[1:].partition(f"/resolve/{REVISION}/")
        files = self.server.repos.get(repo)
        if files is None:
            return self.send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if not file:
            listing = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
            config = json.loads(files.get("config.json", "{}"))
            info = {"id": repo, "sha": REVISION, "siblings": listing, "config": config}
            return self.send(200, json.dumps(info).encode(), {})
        stall = False
        if self.command == "GET":
            self.server.downloaded.append(file)
            stall = self.server.stall
        headers = {"X-Repo-Commit": REVISION, "ETag": f'"{hashlib.sha256(files[file]).hexdigest()}"'}
        return self.send(200, files[file], headers, stall)

    do_HEAD = do_GET  # noqa: N815

    def send(self, status, content, headers, stall=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if stall:
            with suppress(ConnectionError):
                self.rfile.read(1)
            self.server.disconnected.set()
        elif self.command == "GET":
            self.wfile.write(content)
