import ctypes
import json
import shutil
import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
from rosbags.highlevel import AnyReader

from ghost_deblur_ros.cli.main import main
from ghost_deblur_ros.core.geometry import UNIT_SQUARE
from ghost_deblur_ros.io.labels import to_labels, write_labels
from ghost_deblur_ros.io.pictures import write_picture
from ghost_deblur_ros.io.sources import open_source
from ghost_deblur_ros.io.video_writing import steady_frames, write_video
from ghost_deblur_ros.markers.families import family
from ghost_deblur_ros.markers.marker import Marker
from ghost_deblur_ros.tools.synthesis.canopy import Cutouts, canopy
from ghost_deblur_ros.tools.synthesis.dead_leaves import dead_leaves
from ghost_deblur_ros.tools.synthesis.drawing import paste, photograph
from ghost_deblur_ros.tools.synthesis.trials import smeared

CUDA_ON_A_CPU = """
#include <math.h>
#define __device__
#define __global__
#define EACH_THREAD(columns, rows, threads) gridDim.y = rows; blockDim.x = threads; \\
    for (blockIdx.y = 0; blockIdx.y < rows; ++blockIdx.y) \\
        for (blockIdx.x = 0; blockIdx.x < columns; ++blockIdx.x) \\
            for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x)
struct { int x, y; } gridDim, blockIdx, blockDim, threadIdx;
template <class T> void atomicAdd(T* total, T value) { *total += value; }
"""


def run(*arguments):
    return main([str(argument) for argument in arguments])


def detected(capsys, *arguments):
    assert run("detect", *arguments) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def write_footage(path, images, rate):
    write_video(path, steady_frames(images, rate), rate)


def frames_in(path, topic=""):
    with open_source(path, topic) as source:
        return [shot.frame for shot in source.shots]


def video_packets(images, encoder, **options):
    """In the order of decoding, each with the number of its picture."""
    codec = av.CodecContext.create(encoder, "w")
    codec.height, codec.width = images[0].shape[:2]
    codec.pix_fmt = "yuv420p"
    codec.time_base = Fraction(1, 30)
    codec.options = options
    packets = []
    for number, image in enumerate(images):
        picture = av.VideoFrame.from_ndarray(image, "gray")
        picture.pts = number
        packets += codec.encode(picture)
    return [(packet.pts, bytes(packet)) for packet in packets + codec.encode(None)]


def messages_of(path):
    with AnyReader([path]) as reader:
        return [(connection.topic, time, bytes(data)) for connection, time, data in reader.messages()]


def compiled_for_the_cpu(kernel, launcher, folder):
    """A CUDA kernel as a library, with C++ that calls it once for each thread."""
    path = folder / "kernel.so"
    compiler = [shutil.which("c++") or "g++", "-shared", "-fPIC", "-O1", "-x", "c++", "-", "-o", path]
    subprocess.run(compiler, input=f'{CUDA_ON_A_CPU}#include "{kernel}"\n{launcher}', text=True, check=True)
    return ctypes.CDLL(str(path))


def fruit_cutouts():
    """A drawn orange, in place of photos."""
    y, x = np.ogrid[-1:1:96j, -1:1:96j]
    shade = np.sqrt((1.25 - (x + 0.2) ** 2 - (y + 0.25) ** 2).clip(0.35, 1))[..., None]
    return Cutouts([(0, (shade * (15, 140, 250)).astype(np.uint8), np.uint8(255 * (x * x + y * y < 1)))])


def write_orchard(folder, count, side=96):
    """A dataset in the layout of Ultralytics."""
    for number in range(count):
        image, classes, boxes = canopy(fruit_cutouts(), (side, side), side / 4, 3, np.random.default_rng(number))
        write_picture(folder / "images" / f"{number}.png", image)
        write_labels(folder / "labels" / f"{number}.txt", to_labels(classes, boxes, image.shape))
    (folder / "names.txt").write_text("citrus\n")
    return folder


def background(seed=0, height=240, width=320):
    return dead_leaves(np.random.default_rng(seed), height, width)


def square(x, y, side, degrees=0.0):
    points = (UNIT_SQUARE - 0.5) @ [1, 1j] * side * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real + x, points.imag + y])


def picture_of(markers, blur=0.0, shape=(240, 320), seed=0, ground=0.3):
    """A mono picture of (family, id, outline) markers on a plain ground."""
    rng, linear = np.random.default_rng(seed), np.full((*shape, 1), ground, np.float32)
    for name, marker_id, outline in markers:
        paste(linear, family(name).pattern(marker_id), outline)
    return photograph(smeared(linear, blur, rng), rng)


def seen(camera, pose, tag_corners, marker_id=0, noise=0.0, rng=None):
    """The marker that a camera sees of (4, 3) corners in the frame that has `pose` in it."""
    points = pose.apply(tag_corners)
    corners = camera.project(points[:, :2] / points[:, 2:])
    return Marker("tag36h11", marker_id, corners + (rng.normal(0, noise, (4, 2)) if noise else 0), edge_width=2.0)


def ids(markers):
    return sorted(marker.id for marker in markers)


def degrees_between(a, b):
    return np.degrees(np.linalg.norm(cv2.Rodrigues(a.rotation @ b.rotation.T)[0]))


# Python that makes a process look like a robot's install.
ONLY_THE_ROBOTS_LIBRARIES = """import sys
from types import SimpleNamespace
absent = "torch onnx openvino matplotlib pycocotools skimage reportlab jinja2 ghost_deblur_ros.tools".split()
finders = list(sys.meta_path)
def find_spec(name, *rest):
    specs = (finder.find_spec(name, *rest) for finder in finders if name not in absent)
    return next(filter(None, specs), None)
from importlib.machinery import PathFinder
sys.meta_path[:] = [SimpleNamespace(find_spec=find_spec, find_distributions=PathFinder.find_distributions)]"""
