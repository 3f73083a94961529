import cv2
import numpy as np
import pytest
from helpers import picture_of, square

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.geometry import transformed
from ghost_deblur_ros.tools.loopback.processes import node_command
from ghost_deblur_ros.tools.synthesis.flight import VGA

APRILTAG_ROS_FILE = """
/**/apriltag:
    ros__parameters:
        image_transport: raw
        family: 36h11
        size: 0.1
        max_hamming: 0
        z_up: true
        detector: {threads: 1, decimate: 2.0, blur: 0.0, refine: 1, sharpening: 0.25, debug: 0}
        pose_estimation_method: "pnp"
        tag:
            ids: [9, 14]
            frames: [base, object]
            sizes: [0.162, 0.2]
"""
OUTLINE = square(319.5, 239.5, 81)
TAGS = [("tag36h11", 9, OUTLINE), ("tag36h11", 3, square(100, 100, 60))]


def answers_of_drop_in(rig, file, remaps, topic, info_topic, pictures):
    """Its detections of each picture, and the first picture's transforms."""
    from ghost_deblur_ros.ros.messages import header_of, image_message, info_message

    (rig.folder / "tags.yaml").write_text(file)
    rules = [word for rule in (*remaps, "detections:=tags") for word in ("-r", rule)]
    command = node_command("apriltag_node", "/unused", {}, rig.name)
    rig.start("apriltag", [*command, *rules, "--params-file", str(rig.folder / "tags.yaml")])
    detections = rig.listen("tags", "apriltag_msgs/AprilTagDetectionArray")
    tf = rig.listen("/tf", "tf2_msgs/TFMessage")
    is_compressed = topic.endswith("/compressed")
    camera = rig.publisher(topic, "sensor_msgs/CompressedImage" if is_compressed else "sensor_msgs/Image")
    info = rig.publisher(info_topic, "sensor_msgs/CameraInfo")
    rig.connect(camera, info)

    frames = [Frame(picture, 7 + number, "eye") for number, picture in enumerate(pictures)]
    calibration = info_message(frames[0], None, VGA)
    calibration.k[[0, 4]] = 900  # of the raw image, as is the distortion, so not to be used
    calibration.d = [0.3, 0.0, 0.0, 0.0, 0.0]
    info.publish(calibration)
    rig.connect()
    for number, frame in enumerate(frames):
        if is_compressed:
            png = cv2.imencode(".png", frame.image)[1].tobytes()
            camera.publish(camera.msg_type(header=header_of(frame), format="png", data=png))
        else:
            camera.publish(image_message(frame))
        rig.until(lambda number=number: len(detections) > number)
    return detections, rig.until(lambda: tf)[0].transforms


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_it_takes_an_apriltag_ros_file_and_remappings(rig, transport):
    from ghost_deblur_ros.ros.messages import pose_of_transform

    topic = rig.image_topic if transport == "raw" else f"{rig.image_topic}/compressed"
    pictures = [picture_of(each, 20, (480, 640)) for each in (TAGS, [])]
    file = APRILTAG_ROS_FILE.replace("raw", transport)
    detections, (transform,) = answers_of_drop_in(
        rig, file, [f"image_rect:={rig.image_topic}"], topic, rig.info_topic, pictures
    )
    (tag,) = detections[0].detections
    corners = np.array([(point.x, point.y) for point in tag.corners])
    assert (tag.family, tag.id, tag.hamming, detections[1].detections) == ("tag36h11", 9, 0, [])
    assert np.abs(corners - OUTLINE[::-1] - 0.5).max() < 1
    assert (tag.centre.x, tag.centre.y) == pytest.approx((320, 240), abs=0.7)
    unit = np.array([[-1.0, 1], [1, 1], [1, -1], [-1, -1]])
    np.testing.assert_allclose(transformed(np.reshape(tag.homography, (3, 3)), unit), corners, atol=1e-3)
    assert (transform.child_frame_id, transform.header) == ("base", detections[0].header)
    assert (transform.header.stamp.nanosec, transform.header.frame_id) == (7, "eye")
    pose = pose_of_transform(transform.transform)
    assert pose.position == pytest.approx([0, 0, 1.04], abs=0.015)
    assert np.diag(pose.rotation) == pytest.approx([1, -1, -1], abs=0.05)
    assert rig.set_parameter("apriltag", "detector.decimate", 0.5).successful and "'z_up'" in rig.log


@pytest.mark.parametrize(
    ("remap", "info_topic"),
    [
        ("/{0}/eye/camera_info:=/{0}/elsewhere", "elsewhere"),  # as in apriltag_ros's example launch
        ("camera_info:=/{0}/elsewhere", "elsewhere"),
        ("camera_info:=/{0}/nowhere", "eye/camera_info"),  # apriltag_ros does not heed this rule
    ],
)
def test_each_way_to_remap_the_calibration_and_what_else_the_original_accepts(rig, remap, info_topic):
    file = APRILTAG_ROS_FILE.replace("decimate: 2.0", "decimate: 0.5").replace("threads: 1", "threads: 0")
    file = file.replace("frames: [base, object]", "").replace("[9, 14]", "[9, 9]").replace("raw", "theora")
    remaps = [f"/{rig.name}/image_rect:=/{rig.name}/eye/image_rect", remap.format(rig.name)]
    _, transforms = answers_of_drop_in(
        rig, file, remaps, "eye/image_rect", info_topic, [picture_of(TAGS, 0, (480, 640))]
    )
    ranges = {each.child_frame_id: each.transform.translation.z for each in transforms}
    assert ranges == pytest.approx({"tag36h11:9": 520 * 0.2 / 81, "tag36h11:3": 520 * 0.1 / 60}, rel=0.03)
