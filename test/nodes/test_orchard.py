import sys

import numpy as np
from helpers import background, fruit_cutouts

from ghost_deblur_ros.core.frame import Frame
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.io.overlay import OBJECT
from ghost_deblur_ros.orchard.leaves import LeafClassifier
from ghost_deblur_ros.tools.synthesis.flight import VGA
from ghost_deblur_ros.tools.synthesis.row import WIDTH, Row


def test_fruit_is_tracked_counted_drawn_and_reset(rig):
    from std_srvs.srv import Trigger

    row = Row.planted(fruit_cutouts(), 2, np.random.default_rng(0))
    frames = [Frame(row.panorama[:, 10 * number : 10 * number + WIDTH].copy(), number + 1) for number in range(6)]
    counts, boxes = rig.listen("citrus_count", "std_msgs/UInt32"), rig.listen("citrus", "vision_msgs/Detection2DArray")
    pictures, reset = (
        rig.listen("image_annotated", "sensor_msgs/Image"),
        rig.node.create_client(Trigger, "reset_citrus_count"),
    )
    rig.launch({"gate.method": "learned", "citrus.smoothing": True})
    rig.play(rig.camera(), frames, counts)
    rig.until(lambda: len(boxes) == len(frames))
    ids = {each.id for message in boxes for each in message.detections} - {""}
    assert counts[-1].data == len(ids) > 3
    rig.until(lambda: any((decode_message(each).image == OBJECT).all(2).any() for each in list(pictures)))
    assert reset.wait_for_service(60)
    rig.until(reset.call_async(Trigger.Request()).done)
    rig.until(lambda: counts[-1].data == 0)


def test_a_depth_topic_places_the_fruit_and_a_bad_one_is_named(rig):
    from sensor_msgs.msg import Image

    from ghost_deblur_ros.ros.messages import header_at

    image = np.vstack([Row.planted(fruit_cutouts(), 2, np.random.default_rng(0)).panorama[:240, :640]] * 2)
    boxes, fruit = (
        rig.listen("citrus", "vision_msgs/Detection2DArray"),
        rig.listen("citrus_3d", "vision_msgs/Detection3DArray"),
    )
    rig.launch({"citrus.depth_topic": f"/{rig.name}/depth", "deblur": False, "priority": "fruit"}, composed="false")
    depths = rig.publisher("depth", "sensor_msgs/Image")
    camera = rig.camera(VGA, Frame(image))
    rig.connect(depths)
    wall = {"width": 320, "height": 240, "step": 640, "data": np.full((240, 320), 2000, np.uint16).tobytes()}

    def play_until(condition, stamp_ns, encoding):
        depths.publish(Image(header=header_at(stamp_ns, "depth"), encoding=encoding, **wall))
        rig.until(lambda: rig.play(camera, [Frame(image, stamp_ns + 5, "eye")], boxes) or condition())

    play_until(lambda: "depth must be" in rig.log, 10**9, "yuyv")
    play_until(lambda: fruit, 2 * 10**9, "16UC1")
    assert fruit[0].header.frame_id == "eye" and len(fruit[0].detections) > 3
    for each in fruit[0].detections:
        assert 2 < each.bbox.center.position.z < 2.15 and 0.05 < each.bbox.size.x < 0.3


def test_the_leaf_node_answers_as_the_library_does_and_survives_junk(rig):
    from sensor_msgs.msg import Image

    answers, frame = rig.listen("leaf", "vision_msgs/Classification"), Frame(background(), 7, "hand")
    remaps = ["--ros-args", "-r", f"__ns:=/{rig.name}", "-r", f"image:={rig.image_topic}", "-p", "device:=cpu"]
    rig.start("leaf", [sys.executable, "-m", "ghost_deblur_ros.ros", "leaf_node", *remaps])
    camera = rig.camera()
    camera.publish(Image(width=64, height=64, encoding="mono8"))
    rig.play(camera, [frame], answers)
    assert (answers[0].header.frame_id, answers[0].results[0].class_id) == ("hand", LeafClassifier()(frame.image).label)
