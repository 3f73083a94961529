from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ghost_deblur_ros"
NODES = ["pipeline", "core", "gate", "deblur", "marker", "citrus", "overlay", "player", "apriltag", "leaf"]
LIBRARIES = [line for line in Path(__file__).with_name("requirements.txt").read_text().splitlines() if line[0] != "#"]

setup(
    name=NAME,
    version="0.2.0",
    description="Keeps a moving robot seeing: recovers AprilTags, ArUco markers and fruit from motion blur",
    license="Apache-2.0 AND AGPL-3.0-only",  # the second for weights/citrus.* alone
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["py.typed", "*/*.cu", "evaluation/report/*.html", "evaluation/report/*.css", "weights/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/training", glob("config/training/*.yaml")),
    ],
    install_requires=["numpy>=1.21", "onnxruntime>=1.18", "opencv-python>=4.7", "torch>=2.5", *LIBRARIES],
    extras_require={
        "cuda": ["cupy-cuda13x>=13.6"],  # as the torch that pip brings
        "cuda12": ["cupy-cuda12x>=13"],
        "orchard": ["trackers>=2.6,<3"],
        "train": ["timm>=1"],
        "detector": ["ultralytics>=8.4,<8.5"],  # AGPL-3.0
        "quality": ["huggingface_hub", "piq>=0.8", "plenoptic>=1.2", "torchmetrics>=1.8,<2"],
        "ros": [
            "ros-jazzy-rclpy==7.1.6",
            "ros-jazzy-common-interfaces==5.3.6",
            "ros-jazzy-rmw-fastrtps-cpp==8.4.3",
        ],
        "dev": ["mypy", "pypdfium2", "pytest", "pytest-xdist", "ruff", "types-PyYAML", "types-reportlab", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            f"ghost-deblur = {NAME}.cli.main:main",
            *(f"{node}_node = {NAME}.ros.main:{node}_node" for node in NODES),
        ]
    },
)
