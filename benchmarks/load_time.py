"""What `%load_ext` costs in a fresh kernel, beside Jupyter AI's magics.

python -m benchmarks.load_time PEER_PYTHON
PEER_PYTHON is the Python of an environment with ipykernel and jupyter-ai-magic-commands.
"""

import json
import os
import statistics
import sys

from jupyter_client.manager import KernelManager

REPEATS = 3
PROBE = """
import json, time, psutil
process, start = psutil.Process(), time.process_time()
memory = process.memory_info().rss
get_ipython().run_line_magic("load_ext", {module!r})
print(json.dumps([time.process_time() - start, process.memory_info().rss - memory]))
"""


def measure(python, module):
    manager = KernelManager()
    manager.kernel_spec.argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    # Or the peer would fetch a price list as it loads.
    manager.start_kernel(env=os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"})
    client = manager.client()
    printed = []

    def keep(message):
        content = message["content"]
        printed.append(content.get("text", "") + content.get("evalue", ""))

    try:
        client.start_channels()
        client.wait_for_ready(120)
        client.execute_interactive(PROBE.format(module=module), output_hook=keep)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    results = [line for line in "".join(printed).splitlines() if line.startswith("[") and line[1].isdigit()]
    if not results:
        sys.exit("".join(printed))
    return json.loads(results[0])


def main(peer_python):
    medians = {}
    for python, module in ((sys.executable, "codeloop_jupyter"), (peer_python, "jupyter_ai_magic_commands")):
        measure(python, module)  # Compiles its bytecode.
        runs = [measure(python, module) for _ in range(REPEATS)]
        seconds, memory = (statistics.median(column) for column in zip(*runs, strict=True))
        medians[module] = (seconds, memory)
        print(f"{module}: {seconds * 1000:.1f} ms of CPU, {memory / 2**20:.2f} MiB")
    ours, peer = medians.values()
    print(f"The peer takes {peer[0] / ours[0]:.0f}x the time and {peer[1] / max(ours[1], 4096):.0f}x the memory.")


if __name__ == "__main__":
    main(sys.argv[1])
