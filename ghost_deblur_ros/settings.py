"""Every setting of the pipeline. Nodes, command line and Python read the same ones, from the same file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ghost_deblur_ros.core.declaration import declared, flattened, setting, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.file_kinds import PARAMETERS, require_kind
from ghost_deblur_ros.core.files import shipped_config
from ghost_deblur_ros.core.yaml_files import read_yaml

SMALLEST_TAG = 0.001
LARGEST_TAG = 100.0
PATH_SETTINGS = (
    *("model", "gate.model", "citrus.model", "leaf.model"),
    *("second_look.zoom", "second_look.zoom_lite", "second_look.zoom_heavy", "second_look.finder"),
    *("camera.calibration", "map.file"),
)


@dataclass(frozen=True)
class CameraSettings:
    info_topic: str = setting("", "The CameraInfo topic; empty takes the image topic's sibling.")
    calibration: str = setting("", "A calibration of ROS, OpenCV or Kalibr to use instead of CameraInfo.")
    name: str = setting("", "Which camera of a Kalibr camchain, such as `cam1`; empty goes by the image topic.")
    images: str = setting(
        "auto",
        "Whether the lens's distortion is still in the images; `auto` goes by the topic's name.",
        choices=("auto", "raw", "rectified"),
    )
    right_topic: str = setting("", "The right image topic of a stereo pair, which then shares the gate's decisions.")


@dataclass(frozen=True)
class GateSettings:
    method: str = setting(
        "laplacian",
        "`learned` asks a small network; `always` restores every frame, `never` none.",
        choices=("laplacian", "learned", "always", "never"),
        live=True,
    )
    sensitivity: float = setting(
        1.0, "Scales the automatic threshold; more restores more.", within=(0.1, 10), live=True
    )
    threshold: float = setting(
        0.0, "A fixed threshold on the variance of the Laplacian; 0 is automatic.", within=(0, 1e6), live=True
    )
    model: str = setting("", "The ONNX file of the learned gate; empty takes the bundled one.")


@dataclass(frozen=True)
class MarkerSettings:
    allowed_ids: tuple[int, ...] = setting((), "Report only these ids; empty reports all.", within=(0, 2**31 - 1))
    ids: tuple[int, ...] = setting((), "Ids that have a size or a frame name of their own.", within=(0, 2**31 - 1))
    sizes: tuple[float, ...] = setting(
        (), "One size for each of `markers.ids`.", unit="m", within=(SMALLEST_TAG, LARGEST_TAG)
    )
    frames: tuple[str, ...] = setting((), "One TF frame name for each of `markers.ids`.")
    frame_prefix: str = setting(
        "auto", "Goes before TF frame names; `auto` is `<namespace>/`, and nothing in the default namespace."
    )
    publish_tf: bool = setting(True, "Send each tag's and bundle's pose on `/tf`.")

    def __post_init__(self) -> None:
        for name, values in (("sizes", self.sizes), ("frames", self.frames)):
            if values and len(values) != len(self.ids):
                raise InputError(f"markers.{name} has {len(values)} entries, but markers.ids has {len(self.ids)}")
        if len(set(self.ids)) < len(self.ids):
            raise InputError("markers.ids names an id twice")


@dataclass(frozen=True)
class AprilTagSettings:
    max_hamming: int = setting(2, "Most corrected bits in a reported marker.", within=(0, 64), live=True)
    decimate: float = setting(
        2.0, "The AprilTag library looks for quads in an image this much smaller.", within=(1, 16), live=True
    )
    blur: float = setting(
        0.0, "It smooths that image first; below 0 it sharpens.", unit="px", within=(-4, 4), live=True
    )
    refine: bool = setting(True, "It fits edges at full resolution.", live=True)
    sharpening: float = setting(0.25, "It sharpens the payload before decoding.", within=(0, 10), live=True)
    threads: int = setting(1, "Its threads.", within=(1, 64), live=True)
    debug: bool = setting(False, "It writes its steps as pictures into the working directory.", live=True)


@dataclass(frozen=True)
class SecondLookSettings:
    enabled: bool = setting(True, "Restore and decode crops of doubtful places.")
    max_crops: int = setting(512, "Most crops restored per frame.", within=(1, 4096), live=True)
    thorough: bool = setting(
        False,
        "The nodes search every frame in full and wait for its restoration, as `detect` does; answers come later.",
        live=True,
    )
    zoom: str = setting("zoom", "Weights of the network that restores crops.")
    zoom_lite: str = setting("zoom_lite", "Weights of the cheaper one, for when a deadline is short.")
    zoom_heavy: str = setting("zoom_heavy", "Weights of the one for blur as long as the marker.")
    finder: str = setting("finder", "Weights of the network that proposes places.")


@dataclass(frozen=True)
class MapSettings:
    file: str = setting("", "A tag map, a Kalibr aprilgrid, a WPILib field or ROS 1 apriltag_ros's tags.yaml.")
    map_frame: str = setting("map", "The frame that the map's tags are given in.")
    base_frame: str = setting("base_link", "The frame whose pose is published; TF must link it to the camera.")
    odom_frame: str = setting("", "The odometry's frame; with it, TF gets `map_frame` to this one, as Nav2 expects.")
    landing_target: str = setting("", "The frame name of the tag or bundle to publish as `landing_target`.")
    landing_frame: str = setting("", "The frame to give `landing_target` in, through TF; empty keeps the camera's.")


@dataclass(frozen=True)
class CitrusSettings:
    model: str = setting("", "A detection model exported to ONNX by Ultralytics; empty takes the bundled one.")
    min_score: float = setting(0.25, "Least score of a reported object.", within=(0, 1), live=True)
    max_overlap: float = setting(
        0.6, "Of two boxes with more intersection over union, the weaker goes.", within=(0, 1), live=True
    )
    detail_side: int = setting(
        0,
        "Small fruit is also sought in tiles of the frame, shrunk to at most this; 0 takes the model's own.",
        unit="px",
        within=(0, 8192),
        live=True,
    )
    smoothing: bool = setting(False, "DFRCP's mean filter, blended in more as the detector gets less sure.", live=True)
    depth_topic: str = setting("", "Depth images that are aligned to the camera's, for fruit positions on `citrus_3d`.")
    tracking: bool = setting(True, "Count each fruit once across frames; without it, `counts` are each frame's own.")


@dataclass(frozen=True)
class LeafSettings:
    model: str = setting("", "An ensemble from `ghost-deblur train leaf`; empty takes the bundled one.")


@dataclass(frozen=True)
class Settings:
    family: tuple[str, ...] = setting(("tag36h11",), "Marker families to detect.")
    tag_size: float = setting(
        0.0, "Edge between a tag's corners; 0 is unknown, which gives no poses.", unit="m", within=(0, LARGEST_TAG)
    )
    model: str = setting(
        "auto", "`ghost`, `agg`, `swift` or a checkpoint's path; `auto` is `ghost` on a fast GPU, else `swift`."
    )
    device: str = setting(
        "auto",
        "Where the gate and the deblur network run; `auto` takes a GPU that passes a check.",
        choices=("auto", "cpu", "cuda"),
    )
    deblur: bool = setting(True, "False turns off both restorations: whole frames and the second look.")
    max_delay: float = setting(
        0.25,
        "A frame not restored by then leaves raw. It also caps the markers' deadline, and how long frames queue.",
        unit="s",
        within=(0.005, 600),
        live=True,
    )
    priority: str = setting(
        "markers",
        "With `markers`, restoration and citrus get only idle CPU time; with `fruit`, they go before the markers.",
        choices=("markers", "fruit"),
    )
    preview_rate: float = setting(
        5.0, "Most pictures on `image_annotated/compressed`.", unit="Hz", within=(0.1, 120), live=True
    )
    camera: CameraSettings = CameraSettings()
    gate: GateSettings = GateSettings()
    markers: MarkerSettings = MarkerSettings()
    detector: AprilTagSettings = AprilTagSettings()
    second_look: SecondLookSettings = SecondLookSettings()
    map: MapSettings = MapSettings()
    citrus: CitrusSettings = CitrusSettings()
    leaf: LeafSettings = LeafSettings()


def load_settings(source: Settings | str | Path | None = None, changes: Mapping[str, Any] | None = None) -> Settings:
    """Starts from given settings, a parameter file or the defaults, and applies `changes` by dotted name."""
    settings = source if isinstance(source, Settings) else Settings()
    if source and not isinstance(source, Settings):
        path = _parameter_file(source)
        content = read_yaml(path)
        try:
            require_kind(content, [PARAMETERS], "a parameter file holds settings")
            settings = updated(settings, _parameters(content, path.parent))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return updated(settings, changes or {})


def names_set_in(file: str) -> set[str]:
    """What a parameter file sets, be it to the default."""
    path = _parameter_file(file)
    return set(_parameters(read_yaml(path), path.parent)) if file else set()


def changed_settings(settings: Settings) -> dict[str, Any]:
    """Those that differ from the defaults, by dotted name."""
    pairs = zip(declared(settings), declared(Settings()), strict=True)
    return {new.name: new.value for new, old in pairs if new.value != old.value}


def files_of(settings: Settings) -> dict[str, Path]:
    """The files that they name and that exist, by setting."""
    paths = {each.name: Path(each.value).expanduser() for each in declared(settings) if each.name in PATH_SETTINGS}
    return {name: path for name, path in paths.items() if path.is_file()}


def _parameter_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    return path if path.exists() else shipped_config(str(path))


def _parameters(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Takes ROS's layout or plain keys. All nodes share one set of settings, so their sections must agree."""
    parameters: dict[str, Any] = {}
    for key, value in flattened(content).items():
        name = key.rpartition("ros__parameters.")[2]
        if name.endswith("ros__parameters") or name == "use_sim_time":
            continue
        if name in PATH_SETTINGS and isinstance(value, str) and (folder / value).is_file():
            value = str((folder / value).resolve())
        if name in parameters and parameters[name] != value:
            raise InputError(f"{name} is both {parameters[name]} and {value}; give each camera its own file")
        parameters[name] = value
    return parameters
