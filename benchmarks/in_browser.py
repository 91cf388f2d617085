"""Streaming and the audit tab, in real JupyterLab: python -m benchmarks.in_browser"""

import statistics
import tempfile

from codeloop_jupyter.safety.audit import AuditLog
from codeloop_jupyter.safety.store import Store
from tests.support.lab import Lab, Server, chromium
from tests.support.model_server import ModelServer, Turn

TOKENS = 5000
TOKENS_A_SECOND = 500
AUDIT_ENTRIES = 100_000
# Notes, in the frame that paints it, when each numbered token is first on the page.
TIME_TOKENS = """() => {
  window.seen = [];
  const look = () => {
    const text = [...document.querySelectorAll('.jp-Cell .jp-OutputArea')].map(node => node.textContent).join(' ');
    const last = Number(text.slice(-300).match(/(?<=w)\\d{4}/g)?.at(-1) ?? -1);
    while (seen.length <= last) seen.push(Date.now() / 1000);
    requestAnimationFrame(look);
  };
  look();
}"""
FIRST_PAGE = """async () => {
  const input = document.querySelector('.cl-audit [aria-label=Decision]');
  const list = document.querySelector('.cl-audit .cl-scroll'), before = list.textContent, start = performance.now();
  input.value = input.value ? '' : 'denied';
  input.dispatchEvent(new Event('input', { bubbles: true }));
  while (list.textContent === before) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
PEER_CELL = """
import httpx, json
body = {{"model": "scripted", "stream": True, "messages": [{{"role": "user", "content": "Go"}}]}}
with httpx.stream("POST", {url!r}, json=body) as reply:
    for line in reply.iter_lines():
        if line.startswith("data: {{") and (choices := json.loads(line[6:])["choices"]):
            print(choices[0]["delta"].get("content") or "", end="")
"""


def stream(lab, model, name, source):
    sizes = []
    lab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sizes.append(len(frame))))
    lab.open(source, name=f"{name}.ipynb")
    # A paragraph every hundred tokens.
    words = [f"w{number:04}" for number in range(TOKENS)]
    text = "".join("  ".join(words[start : start + 100]) + "\n\n" for start in range(0, TOKENS, 100))
    model.script(Turn(text, chunk_size=7, delay=1 / TOKENS_A_SECOND))
    lab.page.evaluate(TIME_TOKENS)
    sizes.clear()
    model.chunk_times.clear()
    lab.run(0)
    lab.page.wait_for_function(f"seen.length === {TOKENS}", timeout=40_000)
    lab.wait_for_kernel()
    sent = [at for at, _ in model.chunk_times]
    delays = sorted(1000 * (shown - at) for shown, at in zip(lab.page.evaluate("seen"), sent, strict=True))
    print(
        f"{name}: {TOKENS / (sent[-1] - sent[0]):.0f} tokens/s; on screen after {statistics.median(delays):.0f} ms, "
        f"99th percentile {delays[len(delays) * 99 // 100]:.0f} ms; {len(sizes)} messages, {sum(sizes) / 1000:.0f} KB "
        f"for {len(text) / 1000:.0f} KB of text; rate limit tripped: {'rate exceeded' in lab.server.log}"
    )


def audit(lab):
    store = Store(lab.server.home)
    with store.transaction():
        for number in range(AUDIT_ENTRIES):
            decision = "denied" if number % 5000 == 0 else "allowed"
            AuditLog(store).record(lab.folder, f"r{number // 20}", "file_read", f"Read {number}.py", "read", decision)
    lab.tab("Audit log").get_by_text("Chain intact").wait_for(timeout=120_000)
    times = [lab.page.evaluate(FIRST_PAGE) for _ in range(10)]
    print(
        f"Audit tab, {AUDIT_ENTRIES:,} entries: first page in {statistics.median(times[1::2]):.0f} ms, "
        f"{statistics.median(times[::2]):.0f} ms with a filter that reads them all"
    )


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(scratch) as server,
        ModelServer() as model,
        chromium() as browser,
    ):
        server.configure(provider="openai", model="scripted", base_url=f"{model.url}/v1")
        (server.root / "project").mkdir()
        cells = {"print": PEER_CELL.format(url=f"{model.url}/v1/chat/completions"), "codeloop": "%%codeloop\nGo"}
        for name, source in cells.items():
            with browser.new_page() as page:
                stream(Lab(server, page, server.root / "project"), model, name, source)
        lab = Lab(server, browser.new_page(), server.root / "project")
        lab.visit()
        audit(lab)


if __name__ == "__main__":
    main()
