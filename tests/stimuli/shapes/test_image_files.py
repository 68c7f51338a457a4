"""Other people's images are read as a viewer shows them, or refused by name."""

import io
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import cogrel
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.shapes.image_files import read_on
from cogrel.stimuli.storage.folder import ImageFolder

WHITE, ANSWERS = (255, 255, 255), ["same", "different"]
CANVAS = Canvas(width=64, height=64, zoom=1, antialias=False, background=WHITE)
GREY = np.array([[0, 60, 120], [180, 240, 255]], np.uint8)

pytestmark = pytest.mark.usefixtures("write")


def turned():
    exif = Image.Exif()
    exif[274] = 6
    return Image.fromarray(np.rot90(GREY)), {"exif": exif}


def linear():
    """Levels in proportion to light, with a colour profile that says so."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    curve = profile.index(b"para")
    profile = profile[: curve + 8] + struct.pack(">HHI", 0, 0, 1 << 16) + profile[curve + 16 :]
    light = np.where(GREY > 0, ((GREY / 255 + 0.055) / 1.055) ** 2.4, 0)
    name = "sRGB".encode("utf-16-be"), "mine".encode("utf-16-be")
    image = Image.fromarray(np.rint(255 * light).astype(np.uint8)).convert("RGB")
    return image, {"icc_profile": profile.replace(*name)}


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        (
            "clear.png",
            Image.fromarray(GREY.astype(np.uint16) * 257 % 65_535 + 1 - (GREY < 255)),
            {"transparency": 1},
        ),
        ("fractions.tif", Image.fromarray(GREY.astype(np.float32) / 255), {}),
        ("levels.tif", Image.fromarray(GREY.astype(np.float32)), {}),
        ("cmyk.tif", Image.fromarray(GREY).convert("CMYK"), {}),
        ("palette.gif", Image.fromarray(GREY).convert("P"), {}),
        ("alpha.png", Image.fromarray(np.dstack([0 * GREY, 255 - GREY])), {}),
        ("turned.png", *turned()),
        ("turned.tif", *turned()),
        ("profile.png", *linear()),
        ("grey.pgm", Image.fromarray(GREY), {}),
        ("grey.tga", Image.fromarray(GREY), {}),
    ],
)
def test_an_image_is_read_as_it_shows(name, image, options):
    image.save(name, **options)
    assert np.abs(np.asarray(read_on(WHITE, Path(name)), int) - GREY[..., None]).max() <= 2


def png_of_48_bits():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in GREY)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 3, 2, 16, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def encoded(array, kind, **options):
    Image.fromarray(array).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("dim.png", encoded(GREY.astype(np.uint16), "PNG"), "shows as black"),
        ("dim.tif", encoded(GREY.astype(np.int32), "TIFF"), "shows as black"),
        ("colour.png", png_of_48_bits(), "shows as black"),
        ("signed.tif", encoded(GREY / np.float32(127.5) - 1, "TIFF"), "from -1 to 1"),
        ("wide.tif", encoded(GREY.astype(np.int32) << 20, "TIFF"), "black and white are unknown"),
        ("film.gif", encoded(GREY, "GIF", save_all=True, append_images=[Image.new("L", (3, 2))]), "frames"),
        ("cut.png", encoded(GREY, "PNG")[:45], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_that_would_be_misread_is_refused_in_a_family_and_in_a_folder(write, name, data, cause):
    write("f.yaml", "{kind: family, shape: {picture: {source: set}}}")
    Path("set/same").mkdir(parents=True)
    Path("set/same", name).write_bytes(data)
    for read in (lambda: list(cogrel.trials("sd", "f.yaml", n=1)), lambda: ImageFolder(Path("set")).content):
        with pytest.raises(cogrel.CogrelError, match=f"{name}: .*{cause}"):
            read()


def photo(path, seed, size=(64, 64)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(np.random.default_rng(seed).integers(0, 200, (4, 4, 3), np.uint8)).resize(size)
    image.save(path)
    return np.asarray(image)


def test_every_file_is_used_or_counted(write, capsys):
    for seed, name in enumerate(["same/a.png", "same/b.jfif", "different/c.PPM", "../elsewhere/d.png"]):
        photo(f"set/{name}", seed)
    photo("set/different/large.png", 5, (128, 128))
    photo("set/different/wide.png", 6, (100, 64))
    Path("set/same/more").symlink_to(Path("elsewhere").resolve())
    Path("set/same/loop").symlink_to(Path("set").resolve())
    Path("set/same/gone.png").symlink_to("absent.png")
    write("set/same/phone.heic", "junk")
    write("set/same/.DS_Store", "junk")
    folder = ImageFolder(Path("set"))
    assert folder.labels("sd", ANSWERS) == [1, 1, 1, 0, 0, 0]
    assert folder.counts(CANVAS) == {"used": 6, "skipped": 3, "resized": 2, "stretched": 1}
    summary = "6 file(s) used, 3 skipped (same/gone.png, same/loop, same/phone.heic)"
    assert summary in folder.notices(CANVAS)[0] and "1 image(s) have other" in folder.notices(CANVAS)[2]

    write("f.yaml", "{kind: family, shape: {picture: {source: set}}}")
    assert len({o.parameters["source"] for t in cogrel.trials("sd", "f.yaml", n=40) for o in t.objects}) == 6
    assert capsys.readouterr().err.count(summary) == 1


def test_an_image_that_a_table_leaves_out_is_counted(write):
    for seed in range(3):
        photo(f"set/{seed}.png", seed)
    write("set/trials.csv", "file,label\n0.png,0\n1.png,1")
    assert "2 file(s) used, 1 skipped (2.png)" in ImageFolder(Path("set")).summary


@pytest.mark.parametrize(("name", "side"), [("b.png", 64), ("b.bmp", 64), ("b.jpg", 64), ("b.png", 100)])
def test_one_image_under_two_labels_is_refused(name, side):
    photo("set/same/a.png", 0)
    photo(f"set/different/{name}", 0, (side, side))
    with pytest.raises(cogrel.CogrelError, match=rf"a\.png \('same'\) and .*{name} .* under two labels"):
        ImageFolder(Path("set")).labels("sd", ANSWERS)


def test_stimuli_may_differ_in_one_pixel():
    image = Image.fromarray(photo("set/same/a.png", 0))
    shutil.copytree("set/same", "set/different")
    image.putpixel((9, 9), WHITE)
    image.save("set/different/a.png")
    assert ImageFolder(Path("set")).labels("sd", ANSWERS) == [1, 0]


def test_a_folder_finds_its_images_among_others():
    images = [photo(f"set/same/{k}.{suffix}", k) for k, suffix in enumerate(["png", "jpg", "png", "jpg"])]
    assert ImageFolder(Path("set")).found_in(images[:2], WHITE) == {0, 1}


@pytest.mark.parametrize(("margin", "width"), [((0, 0, 0, 0), 36), ("white", 18)])
def test_only_a_transparent_margin_is_trimmed(write, margin, width):
    Path("set").mkdir()
    for colour in ("red", "blue"):
        image = Image.new("RGBA", (36, 36), margin)
        image.paste(colour, (9, 9, 27, 27))
        image.save(f"set/{colour}.png")
    write("f.yaml", "{kind: family, shape: {picture: {source: set, size: 36}}}")
    assert next(cogrel.trials("sd", "f.yaml", n=1)).masks()[0].sum() == width**2
