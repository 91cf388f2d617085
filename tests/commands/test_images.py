import base64
import io

import pytest
from PIL import Image

import codeloop_jupyter
from codeloop_jupyter.commands import chat_argv, task_argv
from codeloop_jupyter.commands.images import MAX_IMAGE_BYTES
from codeloop_jupyter.errors import UsageError
from tests.support.model_server import Model, Turn


def picture(path, kind="png"):
    """Writes an image, and returns its data URL."""
    data = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(data, kind)
    path.write_bytes(data.getvalue())
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def sent_images(model):
    parts = model.requests[-1]["messages"][-1]["content"]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def test_each_type_is_known_by_its_content(root, user, model):
    kinds = ("png", "jpeg", "gif", "webp")
    urls = [picture(root / f"{kind}.dat", kind) for kind in kinds]
    model.script("Red.")
    assert user.run("What colour?", *(f"--image={kind}.dat" for kind in kinds))["ok"]
    assert sent_images(model) == urls
    assert "Attached 4 images: png.dat, jpeg.dat" in user.screen


@pytest.mark.parametrize(
    "ask",
    [
        lambda user: user.type("--image 'my shot.png' what's this?"),
        lambda user: user.do(*task_argv(r"--image my\ shot.png", "what's this?")),
        lambda user: user.do(*chat_argv('--image "my shot.png" what\'s this?')),
        lambda user: user.do(*chat_argv('/run --image="my shot.png" what\'s this?')),
        lambda user: user.do("--image", "my shot.png", "what's", "this?"),
        lambda user: codeloop_jupyter.run("what's this?", images=["my shot.png"]),
        lambda user: codeloop_jupyter.run("what's this?", images="my shot.png"),
    ],
)
def test_every_front_end_attaches_one(root, user, model, ask):
    url = picture(root / "my shot.png")
    model.script("Red.")
    ask(user)
    assert sent_images(model) == [url]
    assert model.requests[-1]["messages"][-1]["content"][0]["text"].endswith("what's this?")


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (["absent.png"], "There is no image file absent.png"),
        (["."], "There is no image file"),
        (["drawing.png"], "not a PNG, JPEG, GIF or WebP"),
        (["big.png"], "an image may have 3,750,000"),
        (["a.png"] * 5, "A task may have 4 images"),
        (b"\x89PNG", "given by its path, not as bytes"),
    ],
)
def test_a_bad_image_is_refused_before_anything_is_sent(root, model, images, message):
    picture(root / "a.png")
    (root / "drawing.png").write_text("<svg/>")
    (root / "big.png").write_bytes((root / "a.png").read_bytes().ljust(MAX_IMAGE_BYTES + 1))
    with pytest.raises(UsageError, match=message):
        codeloop_jupyter.run("look", images=images)
    assert not model.requests


def test_a_model_that_takes_no_images_is_sent_nothing(root, user, model):
    picture(root / "a.png")
    model.models = [Model("blind"), Model("sighted", vision=True)]
    flags = ("--image=a.png", "--provider=ollama", f"--base-url={model.url}")
    with pytest.raises(UsageError, match="blind takes no images, so nothing was sent"):
        user.run("look", *flags, "--model=blind")
    assert not model.requests
    model.script("Red.")
    user.run("look", *flags, "--model=sighted")
    assert len(model.requests[-1]["messages"][-1]["images"]) == 1


def test_share_data_keeps_an_image_from_a_remote_model(root, user, model, monkeypatch):
    url = picture(root / "a.png")
    monkeypatch.setenv("CODELOOP_SHARE_DATA", "false")
    with pytest.raises(UsageError, match="share_data is false"):
        user.run("look", "--image=a.png", "--model=gpt-4o")
    assert not model.requests
    model.script("Red.")
    user.run("look", "--image=a.png")
    assert sent_images(model) == [url]


def test_a_server_that_refuses_the_image_is_reported(root, user, model):
    picture(root / "a.png")
    model.script(Turn(status=400, error="This model does not support image input."), "I see nothing.")
    user.run("look", "--image=a.png")
    assert "did not accept" in user.screen


def test_an_earlier_image_is_withheld_from_a_remote_model(root, user, model, monkeypatch):
    picture(root / "a.png")
    monkeypatch.setenv("CODELOOP_SHARE_DATA", "false")
    model.script("Red.", "Hello.")
    user.run("look", "--image=a.png")
    user.run("and now?", "--model=gpt-4o")
    assert "image_url" not in str(model.requests[-1])


def test_a_single_shot_edit_gets_the_image(root, user, model, monkeypatch):
    url = picture(root / "a.png")
    monkeypatch.setenv("CODELOOP_USE_AGENT_LOOP", "false")
    model.script("Red.")
    user.run("What colour?", "--image=a.png")
    assert sent_images(model) == [url]
