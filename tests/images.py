"""Small images, and logs that hold them."""

from base64 import b64encode
from io import BytesIO

from PIL import Image


def picture(colour="red", size=(8, 8), form="PNG"):
    stream = BytesIO()
    Image.new("RGB", size, colour).save(stream, form)
    return stream.getvalue()


RED, BLUE, GREEN = map(picture, ["red", "blue", "green"])


def encoded(data):
    return b64encode(data).decode()


def data_url(data):
    return f"data:image/png;base64,{encoded(data)}"


def part(source):
    """Return OpenAI's part for some bytes, or for an address."""
    url = source if isinstance(source, str) else data_url(source)
    return {"type": "image_url", "image_url": {"url": url}}


def asks(*sources, text="What is this?"):
    return {"role": "user", "content": [{"type": "text", "text": text}, *map(part, sources)]}


def says(text):
    return {"role": "assistant", "content": text}


def logs(*sources, **cells):
    """Return two models' answers about each image. Those of `new` are good."""
    return [
        {"model": model, "messages": [asks(source), says(reply)], **cells}
        for source in sources
        for model, reply in [("old", "poor"), ("new", "good")]
    ]
