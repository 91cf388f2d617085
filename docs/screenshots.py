"""Makes the README's pictures in real JupyterLab, with a scripted model: python -m docs.screenshots"""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.lab import Lab, Server, chromium
from tests.support.model_server import ModelServer, Turn

IMAGES = Path(__file__).parent / "images"
PRICES = '''def total(price, shipping):
    """What the customer pays."""
    return price - shipping
'''
ORDERS = """import pandas as pd
orders = pd.DataFrame({"region": ["North", "South", "North"], "amount": ["120", "80", "n/a"]})"""
MEAN = 'orders.groupby("region").amount.mean()'
MENDED = f'orders["amount"] = pd.to_numeric(orders.amount, errors="coerce")\n{MEAN}'


def shoot(lab, name):
    lab.page.mouse.move(0, 0)
    for scheme in ("light", "dark"):
        lab.page.emulate_media(color_scheme=scheme)
        expect(lab.page.locator("body")).to_have_attribute("data-jp-theme-light", str(scheme == "light").lower())
        expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)
        lab.page.screenshot(path=IMAGES / f"{name}-{scheme}.png")


def cell_and_card(lab, model):
    (lab.folder / "prices.py").write_text(PRICES)
    edit = {"path": "prices.py", "search": "price - shipping", "replace": "price + shipping"}
    model.script(
        Turn(calls=[("grep", {"pattern": "shipping"}), ("file_read", {"path": "prices.py"})]),
        Turn("`total` **subtracts** the shipping, where it should add it.", [("file_edit", edit)]),
        "FINAL: `total` now adds the shipping.",
    )
    lab.run(0)
    expect(lab.card.get_by_role("button", name="Approve")).to_be_enabled()
    shoot(lab, "cell")
    lab.press("Approve")
    lab.finished(0)


def panel(lab, model):
    model.script(
        Turn(calls=[("last_error", {}), ("variables", {"variable": "orders"})]),
        Turn(
            "`amount` holds text, because one row says `n/a`.",
            [("notebook_edit", {"action": "replace", "cell": 3, "source": MENDED})],
        ),
        "FINAL: The cell now turns `amount` into numbers, and leaves that row out of the mean.",
    )
    lab.run(1)
    lab.run(2)
    lab.page.get_by_role("button", name="Fix with CodeLoop").click()
    lab.press("Approve")
    expect(lab.chat).to_contain_text("out of the mean")
    lab.run(2)
    expect(lab.output(2)).to_contain_text("120.0")
    shoot(lab, "chat")
    journal = lab.tab("Journal")
    for index in range(2):
        journal.locator(".cl-entry summary").nth(index).click()
    expect(journal.locator(".cl-diff")).to_have_count(2)
    shoot(lab, "journal")
    expect(lab.tab("Audit log")).to_contain_text("Chain intact")
    shoot(lab, "audit")


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(scratch) as server,
        ModelServer() as model,
        chromium() as browser,
    ):
        server.configure(provider="openai", model="scripted", base_url=f"{model.url}/v1")
        (server.root / "shop").mkdir()
        lab = Lab(server, browser.new_page(viewport={"width": 1200, "height": 760}), server.root / "shop")
        lab.open(
            "%%codeloop\nCustomers are charged too little. Find out why, and fix it.", ORDERS, MEAN, name="orders.ipynb"
        )
        lab.command("application:toggle-left-area")
        cell_and_card(lab, model)
        panel(lab, model)


if __name__ == "__main__":
    main()
