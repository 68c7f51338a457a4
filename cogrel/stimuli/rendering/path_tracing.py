"""Rendering solids with Mitsuba, under the lamps of CLEVR's base scene (Johnson et al., 2017).

A solid's colour is taken as linear reflectance, and the task's background as the floor's paint. An image is
the same whatever the number of workers, but another processor or version of Mitsuba may change its noise.
"""

import math
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from cogrel._support.errors import CogrelError
from cogrel.stimuli.rendering.camera import EYE, FIELD_OF_VIEW, Body, in_pixels, pixels_within
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.shapes.solids import surface

RENDERER_VERSION = 1
"""Raise this whenever the same solids would give other pixels."""
SECONDS_A_SAMPLE = 2e-6
"""Measured on one core of a busy 2.6 GHz Xeon. Used to estimate times and to divide work among processes."""

_Point = tuple[float, float, float]


class _Lamp(NamedTuple):
    position: _Point
    watts: float
    colour: _Point


LAMPS = (
    _Lamp((6.447, -2.905, 4.258), 78.5, (1, 0.932, 0.817)),
    _Lamp((-4.671, -4.014, 3.011), 23.6, (0.762, 0.818, 1)),
    _Lamp((-1.169, 2.646, 5.816), 39.3, (1, 1, 1)),
)


class Exposure(NamedTuple):
    """The random part of a render: how far each lamp is moved, and the seed of the sampling noise."""

    lamp_moves: tuple[_Point, ...]
    noise_seed: int


@cache
def mitsuba() -> Any:
    """Import Mitsuba, which only rendering needs."""
    try:
        import drjit
        import mitsuba
    except ImportError as error:
        raise CogrelError(
            f"A task with a `camera` is rendered by Mitsuba, which cannot be loaded ({error}). "
            "Install it with: pip install '.[3d]' in cogrel's folder"
        ) from None
    # Trials are shared among processes, which also build their scenes at once.
    drjit.set_thread_count(1)
    if mitsuba.variant() is None:
        mitsuba.set_variant("scalar_rgb")
    return mitsuba


@lru_cache(maxsize=16)
def render(bodies: tuple[Body, ...], exposure: Exposure, canvas: Canvas, samples: int) -> NDArray[np.uint8]:
    """Return an sRGB image. The last few are cached, since a trial's images may be requested again."""
    mi = mitsuba()
    with mi.variant_context("scalar_rgb"):
        parts = [_sensor(canvas, samples), *_room(canvas), *_lights(exposure), *map(_shape, bodies)]
        # Blocks of pixels seed the sampler, and by default their size depends on the number of threads.
        integrator = {"type": "path", "max_depth": 3, "block_size": 32}
        scene = {"type": "scene", "integrator": integrator} | {f"p{k:03}": p for k, p in enumerate(parts)}
        # Optimising would merge meshes, and loading in parallel would shuffle the lamps.
        loaded = mi.load_dict(scene, parallel=False, optimize=False)
        light = np.array(mi.render(loaded, seed=exposure.noise_seed)).clip(0, 1)
    encoded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return _with_clean_floor((255 * encoded).round().astype(np.uint8), bodies, canvas)


def _with_clean_floor(
    image: NDArray[np.uint8], bodies: tuple[Body, ...], canvas: Canvas
) -> NDArray[np.uint8]:
    """Median-filter everything but the solids, to remove the bright specks that metal casts on the floor."""
    solids = shapely.union_all([body.silhouette for body in bodies])
    kept = pixels_within(shapely.transform(solids, partial(in_pixels, canvas=canvas)).buffer(0.5), canvas)
    median = np.asarray(Image.fromarray(image).filter(ImageFilter.MedianFilter(3)))
    return np.where(kept[..., None], image, median)


def _rgb(value: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": np.broadcast_to(value, 3).tolist()}


def _facing(origin: Any, target: Any = (0, 0, 0)) -> Any:
    return mitsuba().ScalarTransform4f().look_at(origin=list(origin), target=list(target), up=[0, 0, 1])


def _sensor(canvas: Canvas, samples: int) -> dict[str, Any]:
    film = {"type": "hdrfilm", "width": canvas.width, "height": canvas.height, "rfilter": {"type": "box"}}
    return {
        "type": "perspective",
        "fov": FIELD_OF_VIEW,
        "to_world": _facing(EYE),
        "film": film,
        "sampler": {"type": "multijitter", "sample_count": samples},
    }


def _room(canvas: Canvas) -> list[dict[str, Any]]:
    """Return the floor, and a backdrop without which the tops of metal cylinders would be black."""
    paint = {"type": "diffuse", "reflectance": _rgb(0.8 * np.array(canvas.background) / 255)}
    places = mitsuba().ScalarTransform4f(), _facing((-15, 13, 0), (0, 0, 14))
    return [{"type": "rectangle", "to_world": place.scale(40), "bsdf": dict(paint)} for place in places]


def _lights(exposure: Exposure) -> list[dict[str, Any]]:
    # Spots stand in for square lamps, which would block the sun and leave their shadows on the floor.
    spots = [
        {
            "type": "spot",
            "to_world": _facing(np.add(lamp.position, move).tolist()),
            "intensity": _rgb(np.array(lamp.colour) * lamp.watts / math.pi),
            "beam_width": 20.0,
            "cutoff_angle": 89.0,
        }
        for lamp, move in zip(LAMPS, exposure.lamp_moves, strict=True)
    ]
    return [*spots, {"type": "directional", "direction": [-0.414, 0.195, -0.889], "irradiance": _rgb(0.45)}]


def _shape(body: Body) -> Any:
    mi, colour = mitsuba(), _rgb(np.array(body.solid.colour) / 255)
    bsdf = (
        {"type": "roughconductor", "distribution": "ggx", "alpha": 0.2, "specular_reflectance": colour}
        if body.solid.material == "metal"
        else {"type": "diffuse", "reflectance": colour}
    )
    if body.solid.form == "sphere":
        return {"type": "sphere", "center": list(body.centre), "radius": body.radius, "bsdf": bsdf}
    _, normals, faces = surface(body.solid.form)
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(bsdf, parallel=False)
    mesh = mi.Mesh("solid", len(normals), len(faces), props=properties, has_vertex_normals=True)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = body.vertices.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    # New positions make Mitsuba average the normals, which would bulge the flat faces.
    buffers["vertex_normals"] = (normals @ body.rotation).astype(np.float32).ravel()
    buffers.update()
    return mesh
