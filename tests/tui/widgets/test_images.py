"""Images in the app."""

from io import BytesIO
from pathlib import Path

import click
import pytest
from PIL import ExifTags, Image

from rejudge.engine.support import shrink_image
from tests.images import BLUE, RED, asks, says


@pytest.fixture
def launched(project, monkeypatch):
    """Two models' answers about two images, and a list of the files that the desktop opens."""
    project.load([{"model": name, "messages": [asks(RED, BLUE), says(name)]} for name in "ab"])
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    paths = []
    monkeypatch.setattr(click, "launch", paths.append)
    return paths


def blocks_of(app, colour):
    segments = [segment for strip in app.screen._compositor.render_strips() for segment in strip]
    blocks = [each for each in segments if "▀" in each.text]
    return sum(len(each.text) for each in blocks if each.style.color.triplet == colour)


async def test_an_image_shows_small_and_grows_when_its_step_is_opened(launched, opened):
    async with opened(compare=("a", "b")) as app:
        assert "user image  PNG, 8 × 8" in app.text
        assert blocks_of(app, (255, 0, 0)) == blocks_of(app, (0, 0, 255)) == 12 * 6
        await app.press("m", "J", "z")
        assert blocks_of(app, (255, 0, 0)) > 80 * 20


async def test_a_key_opens_each_image_in_turn_and_no_file_is_left(launched, opened, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    async with opened(compare=("a", "b")) as app:
        await app.press("I", "I", "I")
        assert [Path(path).read_bytes() for path in launched] == [RED, BLUE, RED]
    assert not any(Path(path).exists() for path in launched)


async def test_over_ssh_the_key_says_how_to_copy_the_file(launched, opened, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22")
    async with opened(size=(200, 40), compare=("a", "b")) as app:
        await app.press("I")
        _scp, source, _here = app.line("Image 1 of 2").split()[-3:]
        assert Path(source.partition(":")[2]).read_bytes() == RED
    assert launched == []


def test_a_preview_is_upright_and_on_white():
    image = Image.new("RGBA", (4, 2), (0, 0, 0, 0))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = 6
    stream = BytesIO()
    image.save(stream, "PNG", exif=exif)
    assert shrink_image(stream.getvalue(), 4, 4) == [[(255, 255, 255)] * 2] * 4
