import sys

import numpy as np
import pytest
from helpers import degrees_between, picture_of, square

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.geometry import transformed
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.poses.tag_map import write_tag_map
from ghost_deblur_ros.tools.synthesis.flight import FRAME_ID, VGA

APRILTAG_ROS_FILE = """
apriltag:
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


def pose_of(position, orientation):
    from geometry_msgs.msg import Transform, Vector3

    from ghost_deblur_ros.ros.messages import pose_of_transform

    return pose_of_transform(
        Transform(translation=Vector3(x=position.x, y=position.y, z=position.z), rotation=orientation)
    )


def test_the_robots_pose_from_an_offset_downward_camera(rig, flight, clip, tmp_path):
    from std_msgs.msg import Header

    from ghost_deblur_ros.ros.messages import transform_message
    from ghost_deblur_ros.ros.stage_node import LATCHED

    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    rig.launch({"map": {"file": "tags.yaml", "landing_target": "tag36h11:10", "landing_frame": "base_link"}})
    poses, tf = rig.listen("pose", "geometry_msgs/PoseWithCovarianceStamped"), rig.listen("/tf", "tf2_msgs/TFMessage")
    tags, landing = (
        rig.listen("tag_poses", "vision_msgs/Detection3DArray"),
        rig.listen("landing_target", "geometry_msgs/PoseStamped"),
    )
    (frame, truth), mount = clip[0], Pose(rotation_from_rpy(np.pi, 0, -np.pi / 2), np.array([0.3, -0.1, -0.05]))
    camera = rig.camera(VGA, frame)
    rig.play(camera, [frame], tags)
    rig.until(lambda: "TF does not link 'base_link'" in rig.log)
    assert poses == []

    static = rig.publisher("/tf_static", "tf2_msgs/TFMessage", LATCHED)
    static.publish(static.msg_type(transforms=[transform_message(Header(frame_id="base_link"), FRAME_ID, mount)]))
    rig.connect(static)
    rig.play(camera, [frame], poses)
    rig.until(lambda: landing and len(tf) == len(tags) == 2)

    base, expected = pose_of(poses[0].pose.pose.position, poses[0].pose.pose.orientation), truth @ mount.inverse()
    covariance, error = np.reshape(poses[0].pose.covariance, (6, 6)), base.minus(expected)
    assert (
        poses[0].header.frame_id == "map"
        and np.linalg.norm(error[:3]) < 0.015
        and degrees_between(base, expected) < 0.5
    )
    assert base.rotation[2, 2] > 0.9 and 0 < error @ np.linalg.solve(covariance, error) < 40
    target = pose_of(landing[0].pose.position, landing[0].pose.orientation)
    assert (expected @ target).position == pytest.approx(flight.tags["tag36h11", 10].pose.position, abs=0.03)
    assert {each.header.frame_id for each in tf[1].transforms} == {FRAME_ID}  # never map to odom
    assert [each.child_frame_id for each in tf[1].transforms] == [
        f"{rig.name}/{each.id}" for each in tags[1].detections
    ]
    for detection in tags[1].detections:
        assert sum(each.hypothesis.score for each in detection.results) == pytest.approx(1)
        assert detection.results[0].pose.covariance[14] > 0


def test_two_cameras_do_not_share_tf_frames(rig, clip):
    for camera in ("front", "rear"):
        rig.launch({"deblur": False}, namespace=f"{rig.name}/{camera}", tag_size="0.16")
        rig.listen(f"{camera}/sharpness", "std_msgs/Float32")
    tf = rig.listen("/tf", "tf2_msgs/TFMessage")
    rig.play(rig.camera(VGA, clip[0][0]), [clip[0][0]], tf)
    first, second = (
        {each.child_frame_id for each in message.transforms} for message in rig.until(lambda: tf[1:] and tf)
    )
    assert len(first) == len(second) > 3 and first.isdisjoint(second)


def test_an_all_zero_calibration_gives_no_poses(rig, clip):
    rig.launch({"deblur": False}, tag_size="0.16")
    markers = rig.listen("markers", "visualization_msgs/MarkerArray")
    info = rig.publisher(rig.info_topic, "sensor_msgs/CameraInfo")
    camera = rig.camera()
    info.publish(info.msg_type(width=640, height=480))
    rig.connect(info)
    rig.play(camera, [clip[0][0]], markers)
    assert markers[0].markers == [] and rig.until(lambda: "not calibrated" in rig.status("markers")["message"])


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_the_drop_in_takes_an_apriltag_ros_file_and_remappings(rig, tmp_path, transport):
    import cv2

    from ghost_deblur_ros.ros.messages import header_of, image_message, info_message

    (tmp_path / "tags.yaml").write_text(
        APRILTAG_ROS_FILE.replace("raw", transport).replace("apriltag:", "/**/apriltag:")
    )
    remaps = ["-r", f"__ns:=/{rig.name}", "-r", f"image_rect:={rig.image_topic}", "-r", "detections:=tags"]
    command = [sys.executable, "-m", "ghost_deblur_ros.ros", "apriltag_node", "--ros-args", *remaps]
    rig.start("apriltag", [*command, "--params-file", str(tmp_path / "tags.yaml")])
    detections, tf = rig.listen("tags", "apriltag_msgs/AprilTagDetectionArray"), rig.listen("/tf", "tf2_msgs/TFMessage")
    topic, kind = (
        (rig.image_topic, "Image") if transport == "raw" else (f"{rig.image_topic}/compressed", "CompressedImage")
    )
    camera, info = rig.publisher(topic, f"sensor_msgs/{kind}"), rig.publisher(rig.info_topic, "sensor_msgs/CameraInfo")
    rig.connect(camera, info)

    outline = square(319.5, 239.5, 81)
    drawn = [("tag36h11", 9, outline), ("tag36h11", 3, square(100, 100, 60))]
    frames = [Frame(picture_of(each, 20, (480, 640)), 7 + n, "eye") for n, each in enumerate((drawn, []))]
    calibration = info_message(frames[0], None, VGA)
    calibration.k[[0, 4]], calibration.d = 900, [0.3, 0.0, 0.0, 0.0, 0.0]  # of the raw image, so not to be used
    info.publish(calibration)
    rig.connect()
    for frame in frames:
        png = cv2.imencode(".png", frame.image)[1].tobytes()
        camera.publish(
            image_message(frame)
            if transport == "raw"
            else camera.msg_type(header=header_of(frame), format="png", data=png)
        )
        rig.until(lambda: detections)
    rig.until(lambda: len(detections) == 2 and tf)

    (tag,), (transform,) = detections[0].detections, tf[0].transforms
    corners = np.array([(point.x, point.y) for point in tag.corners])
    assert (tag.family, tag.id, tag.hamming, detections[1].detections) == ("tag36h11", 9, 0, [])
    assert np.abs(corners - outline[::-1] - 0.5).max() < 1 and (tag.centre.x, tag.centre.y) == pytest.approx(
        (320, 240), abs=0.7
    )
    unit = np.array([[-1.0, 1], [1, 1], [1, -1], [-1, -1]])
    np.testing.assert_allclose(transformed(np.reshape(tag.homography, (3, 3)), unit), corners, atol=1e-3)
    pose = pose_of(transform.transform.translation, transform.transform.rotation)
    assert (transform.child_frame_id, transform.header) == ("base", header_of(frames[0])) and detections[
        0
    ].header == transform.header
    assert pose.position == pytest.approx([0, 0, 1.04], abs=0.015) and np.diag(pose.rotation) == pytest.approx(
        [1, -1, -1], abs=0.05
    )
    assert rig.set_parameter("apriltag", "detector.decimate", 1.0).successful and "'z_up'" in rig.log


def test_a_pose_waits_for_the_gimbals_next_sample_and_an_empty_frame_id_is_named(rig, tmp_path, flight, clip):
    from ghost_deblur_ros.ros.messages import header_of, transform_message

    frame, truth = clip[0]
    stamp = 5 * 10**9
    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    rig.launch({"deblur": False, "map.file": "tags.yaml", "markers.publish_tf": False})
    poses = rig.listen("pose", "geometry_msgs/PoseWithCovarianceStamped")
    answers = rig.listen("markers_json", "std_msgs/String")
    gimbal = rig.publisher("/tf", "tf2_msgs/TFMessage")
    camera = rig.camera(VGA, frame)

    def slide(x, stamp_ns):
        header = header_of(Frame(frame.image, stamp_ns, "base_link"))
        gimbal.publish(
            gimbal.msg_type(transforms=[transform_message(header, FRAME_ID, Pose(position=np.array([x, 0, 0])))])
        )

    rig.connect(gimbal)
    slide(-0.5, stamp - 20 * 10**6)
    rig.play(camera, [Frame(frame.image, stamp)] * 2, answers)
    rig.until(lambda: "empty frame_id" in rig.status("markers")["message"])
    rig.play(camera, [Frame(frame.image, stamp, FRAME_ID)], answers)
    slide(0.5, stamp + 20 * 10**6)
    (pose,) = rig.until(lambda: poses)
    assert pose_of(pose.pose.pose.position, pose.pose.pose.orientation).position == pytest.approx(
        truth.position, abs=0.02
    )
    assert rig.log.count("empty frame_id") == 1
