from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ghost_deblur_ros"
NODES = ["pipeline", "core", "gate", "deblur", "marker", "citrus", "overlay", "player", "apriltag", "leaf"]
REQUIREMENTS = Path(__file__).with_name("requirements.txt").read_text()
ON_THE_ROBOT = [line for line in REQUIREMENTS.splitlines() if not line.startswith("#")]
FOR_SPEED = ["openvino>=2024.6; platform_machine == 'x86_64'", "torch>=2.5"]  # `ghost` and `agg` on a CPU; any GPU
FOR_TOOLS = ["jinja2>=3", "matplotlib>=3.5", "onnx>=1.16", "pycocotools>=2.0.7", "reportlab>=3.6", "scikit-image>=0.19"]

setup(
    name=NAME,
    version="0.2.0",
    description="Keeps a moving robot seeing: recovers AprilTags, ArUco markers and fruit from motion blur",
    license="Apache-2.0 AND AGPL-3.0-only",  # the second for weights/citrus.* alone
    python_requires=">=3.10",  # ROS 2 Humble's
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={
        NAME: ["py.typed", "gate/*.cu", "tools/dfrcp/*.cu", "tools/reports/*.html", "tools/reports/*.css", "weights/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/training", glob("config/training/*.yaml")),
    ],
    install_requires=[
        "numpy>=1.21",
        "onnxruntime>=1.18",
        "opencv-contrib-python>=4.7",
        *ON_THE_ROBOT,
        *FOR_SPEED,
        *FOR_TOOLS,
    ],
    extras_require={
        "cuda": ["cupy-cuda13x>=13.6"],  # as the torch that pip brings
        "cuda12": ["cupy-cuda12x>=13"],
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
