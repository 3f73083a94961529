"""Settings as ROS parameters."""

from collections.abc import Callable, Iterable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ghost_deblur_ros.core.declaration import Declared, Group, declared, updated
from ghost_deblur_ros.core.errors import InputError
from ghost_deblur_ros.core.topics import FOREIGN_PARAMETERS

OF_ROS_ITSELF = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def take_overrides(node: Node) -> dict[str, Any]:
    """What the user gave a node that was made with `automatically_declare_parameters_from_overrides`."""
    given = {
        name: each.value
        for name, each in node.get_parameters_by_prefix("").items()
        if not name.startswith(OF_ROS_ITSELF)
    }
    for name in given:
        node.undeclare_parameter(name)
    return {name: _plain(value) for name, value in given.items() if value is not None}


def overridden(node: Node, defaults: Group) -> Group:
    """The settings that a node was given. An unknown one is an error, unless `FOREIGN_PARAMETERS` is set."""
    given = take_overrides(node)
    if given.pop(FOREIGN_PARAMETERS, False):
        given = {each.name: given[each.name] for each in declared(defaults) if each.name in given}
    return updated(defaults, given)


def declare(node: Node, settings: Iterable[Declared], on_change: Callable[[dict[str, Any]], None]) -> None:
    """`on_change` refuses a change by raising `InputError`."""
    for each in settings:
        # Typing is left to `Declared.parse`, so that 1 passes for 1.0.
        descriptor = ParameterDescriptor(
            description=each.rule.help,
            additional_constraints=each.limits,
            read_only=not each.rule.live,
            dynamic_typing=True,
        )
        node.declare_parameter(each.name, ros_value(each.value), descriptor, ignore_override=True)

    def accept(parameters: list[Parameter]) -> SetParametersResult:
        try:
            on_change({each.name: _plain(each.value) for each in parameters if not each.name.startswith(OF_ROS_ITSELF)})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(accept)


def ros_value(value: Any) -> Any:
    """ROS cannot type an empty list, so empty text stands for one."""
    return (list(value) or "") if isinstance(value, tuple) else value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
