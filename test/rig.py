"""Starts real node processes, and talks to them over DDS."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module

import rclpy
import yaml
from launching import launched_commands
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from ghost_deblur_ros.ros.messages import image_message, info_message

PATIENCE = 120  # s; only a failing test waits this long
NUMBERS = itertools.count()


def message_type(name):
    package, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


class Rig:
    def __init__(self, folder):
        self.folder, self.name = folder, f"test{next(NUMBERS)}"
        self.image_topic, self.info_topic = f"/{self.name}_camera/image_raw", f"/{self.name}_camera/camera_info"
        self.node, self.processes = rclpy.create_node("rig", namespace=self.name), {}
        self._executor, self._running = SingleThreadedExecutor(), True
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin)
        self._readers = []

    def __enter__(self):
        self._thread.start()
        self._diagnostics = self.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray", connect=False)
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        self._running = False
        self._thread.join()
        self.node.destroy_node()
        print(self.log)

    def _spin(self):
        while self._running:
            self._executor.spin_once(timeout_sec=0.05)

    @property
    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    def start(self, name, command, prelude=""):
        """`prelude` is Python that runs in the node's process first, to bring about a fault."""
        if prelude:
            program = f"{prelude}\nimport runpy; runpy.run_module('ghost_deblur_ros.ros', run_name='__main__')"
            command = [sys.executable, "-c", program, *command[3:]]
        with (self.folder / "log").open("a") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def launch(self, settings=None, prelude="", **arguments):
        """Runs what the launch file would. By default without a deadline, so that a slow machine changes nothing."""
        unhurried = {"max_delay": 60, "device": "cpu", "second_look.thorough": True}
        (self.folder / "p.yaml").write_text(yaml.safe_dump(unhurried | (settings or {})))
        usual = {"image": self.image_topic, "namespace": self.name, "params_file": str(self.folder / "p.yaml")}
        commands = launched_commands(usual | arguments)
        for name, command in commands.items():
            self.start(arguments.get("namespace", "") + name, command, prelude)
        return commands

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            assert not any((process.poll() or 0) > 0 for process in self.processes.values()), "a node failed"
            time.sleep(0.01)
        return result

    def listen(self, topic, kind, *, connect=True):
        heard = []
        keep = (lambda message: heard.append(json.loads(message.data))) if topic.endswith("json") else heard.append
        subscription = self.node.create_subscription(message_type(kind), topic, keep, 1000)
        if connect:
            self._readers.append(subscription)
        return heard

    def publisher(self, topic, kind, qos=50):
        return self.node.create_publisher(message_type(kind), topic, qos)

    def connect(self, *publishers):
        """Waits for a match on this side, and gives the other side time for its own."""
        self.until(lambda: all(each.get_subscription_count() for each in publishers))
        self.until(lambda: all(self.node.count_publishers(each.topic_name) for each in self._readers))
        time.sleep(1)

    def camera(self, calibration=None, frame=None, qos=50):
        """A connected image publisher. The calibration is sent once, latched, with a stamp that no image has."""
        if calibration:
            latched = rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL)
            info = info_message(frame, None, calibration)
            info.header.stamp.sec = 1
            self.publisher(self.info_topic, "sensor_msgs/CameraInfo", latched).publish(info)
        publisher = self.publisher(self.image_topic, "sensor_msgs/Image", qos)
        self.connect(publisher)
        return publisher

    def play(self, publisher, frames, answers):
        """Sends each frame once the last one is answered."""
        for frame in frames:
            count = len(answers)
            publisher.publish(image_message(frame))
            self.until(lambda count=count: len(answers) > count)

    def status(self, node):
        """The node's latest diagnostics: its message and its values."""
        for array in reversed(self._diagnostics):
            if array.status[0].name == f"/{self.name}/{node}":
                return {"message": array.status[0].message} | {each.key: each.value for each in array.status[0].values}
        return {"message": ""}

    def set_parameter(self, node, name, value):
        client = self.node.create_client(SetParameters, f"{node}/set_parameters")
        self.connect()
        assert client.wait_for_service(PATIENCE)
        future = client.call_async(SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()]))
        self.until(future.done)
        return future.result().results[0]
