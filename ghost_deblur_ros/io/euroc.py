"""A recording in EuRoC's layout, which TUM VI shares: a folder for each sensor, with its stamps in `data.csv`."""

import csv
from pathlib import Path

import numpy as np

from ghost_deblur_ros.core.calibration_files import camera_in_body
from ghost_deblur_ros.core.errors import InputError, listed
from ghost_deblur_ros.core.files import read_text
from ghost_deblur_ros.core.frame import Array
from ghost_deblur_ros.core.rigid import rotation_from_quaternion
from ghost_deblur_ros.core.yaml_files import read_yaml

INDEX = "data.csv"
SENSOR_FILE = "sensor.yaml"


def camera_folder(path: Path, name: str = "") -> Path | None:
    """Of the recording, its `mav0`, one camera's folder or its `data`. None if it is none of these."""
    own = path.resolve().parent if path.resolve().name == "data" else path
    if _is_camera(own):
        return own
    cameras = {each.name: each for root in (path, path / "mav0") for each in root.glob("cam*") if _is_camera(each)}
    if not cameras:
        return None
    if (name := name.strip("/").partition("/")[0] or min(cameras)) not in cameras:
        raise InputError(f"{path} has no camera {name}; it has {listed(sorted(cameras))}")
    return cameras[name]


def stamped_pictures(camera: Path) -> tuple[list[Path], list[int]]:
    try:
        rows = [(int(row[0]), camera / "data" / Path(row[1]).name) for row in _rows(camera / INDEX)]
    except (ValueError, IndexError) as error:
        raise InputError(f"{camera / INDEX} must hold whole nanoseconds and a file name on each line") from error
    return [file for _, file in rows], [stamp for stamp, _ in rows]


def true_track(camera: Path, sensor: str, calibration: Path | None, camera_name: str) -> Array:
    """(n, 4): seconds, and the camera's position by a sensor that gives a position and a quaternion."""
    root = camera.resolve().parent
    sensors = sorted(each.parent.name for each in root.glob(f"*/{INDEX}") if "q_RS_w" in _first_line(each))
    if (sensor := sensor.strip("/")) not in sensors:
        raise InputError(f"{root} has no poses in {sensor}; it has them in: {listed(sensors) or 'no folder'}")
    try:
        rows = np.array([row[:8] for row in _rows(root / sensor / INDEX)], float).reshape(-1, 8)
    except ValueError as error:
        raise InputError(f"{root / sensor / INDEX} must hold a stamp, a position and a quaternion per line") from error
    rows = rows[np.isfinite(rows).all(1) & rows[:, 4:].any(1)]
    rows = rows[np.argsort(rows[:, 0])]
    lever = _camera_in_sensor(root / sensor, [calibration, camera / SENSOR_FILE], camera_name)
    return np.column_stack([rows[:, 0] / 1e9, rows[:, 1:4] + rotation_from_quaternion(rows[:, [5, 6, 7, 4]]) @ lever])


def _camera_in_sensor(sensor: Path, calibrations: list[Path | None], camera_name: str) -> Array:
    """Where the camera is not known to sit on the body, it is taken to be at the sensor."""
    known = (camera_in_body(file, camera_name) for file in calibrations if file and file.is_file())
    if (in_body := next((each for each in known if each is not None), None)) is None:
        return np.zeros(3)
    if not (sensor / SENSOR_FILE).is_file():
        return in_body
    sensor_in_body = np.reshape(read_yaml(sensor / SENSOR_FILE)["T_BS"]["data"], (4, 4)).astype(float)
    return np.linalg.solve(sensor_in_body, np.append(in_body, 1))[:3]


def _is_camera(folder: Path) -> bool:
    return (folder / "data").is_dir() and (folder / INDEX).is_file() and "timestamp [ns]" in _first_line(folder / INDEX)


def _first_line(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.readline(4096).decode("latin-1")


def _rows(file: Path) -> list[list[str]]:
    rows = csv.reader(read_text(file).splitlines()[1:])
    return [[cell.strip() for cell in row] for row in rows if "".join(row).strip() and not row[0].startswith("#")]
