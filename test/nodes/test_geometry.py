import numpy as np
import pytest
from helpers import degrees_between

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.core.rigid import Pose, rotation_from_rpy
from ghost_deblur_ros.poses.map_writing import write_tag_map
from ghost_deblur_ros.tools.synthesis.flight import FRAME_ID, VGA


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


def test_map_to_odom_carries_the_pose_through_a_dropout(rig, flight, clip, tmp_path):
    from ghost_deblur_ros.ros.messages import header_at, pose_of_transform, transform_message

    write_tag_map(tmp_path / "tags.yaml", flight.tags)
    own = {"file": "tags.yaml", "odom_frame": "odom", "base_frame": FRAME_ID}
    rig.launch({"deblur": False, "markers.publish_tf": False, "map": own})
    heard = rig.listen("/tf", "tf2_msgs/TFMessage")
    poses = rig.listen("pose", "geometry_msgs/PoseWithCovarianceStamped")
    odometry = rig.publisher("/tf", "tf2_msgs/TFMessage")
    frame, truth = clip[0]
    odom_in_map = Pose(rotation_from_rpy(0, 0, 1), np.array([2.0, -1, 0]))

    def report(stamp_ns):
        transform = transform_message(header_at(stamp_ns, "odom"), FRAME_ID, odom_in_map.inverse() @ truth)
        odometry.publish(odometry.msg_type(transforms=[transform]))

    def corrections():
        return [each for message in heard for each in message.transforms if each.child_frame_id == "odom"]

    camera = rig.camera(VGA, frame)
    rig.play(camera, [frame], poses)
    rig.until(lambda: f"publish the transform from 'odom' to '{FRAME_ID}'" in rig.log)
    report(frame.stamp_ns)
    rig.connect()
    rig.play(camera, [frame], poses)
    rig.connect()
    for seconds in (1, 2, 3):  # without any more frames
        report(frame.stamp_ns + seconds * 10**9)
    last = rig.until(lambda: corrections()[2:])[-1]
    assert last.header == header_at(frame.stamp_ns + 3_200_000_000, "map")
    assert np.abs(pose_of_transform(last.transform).minus(odom_in_map)).max() < 0.02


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
