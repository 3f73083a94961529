"""The peer in `ghost-deblur bench`: the least that rclpy and the AprilTag library need. It keeps the newest frame."""

import json
from contextlib import suppress

import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import String

from ghost_deblur_ros.core.frame import to_grey
from ghost_deblur_ros.core.topics import DEFAULT_NAMESPACE
from ghost_deblur_ros.io.encodings import decode_message
from ghost_deblur_ros.markers.libapriltag import TagLibrary


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("stock", namespace=DEFAULT_NAMESPACE)
    library = TagLibrary("tag36h11")
    output = node.create_publisher(String, "markers_json", 10)

    def hear(message: Image) -> None:
        frame = decode_message(message)
        codes, quads = library.find(to_grey(frame.image))
        markers = [{"id": code[0], "corners": quad} for code, quad in zip(codes, quads.tolist(), strict=True)]
        output.publish(String(data=json.dumps({"stamp_ns": frame.stamp_ns, "markers": markers})))

    node.create_subscription(Image, "image", hear, 1)
    with suppress(KeyboardInterrupt):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
