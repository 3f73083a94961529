#!/bin/sh
# Builds the message packages that ROS's pip wheels lack into a virtual environment: build.sh VENV
set -eu
venv=$(cd "$1" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH="$venv/bin:$PATH" AMENT_PREFIX_PATH="$venv"

# The wheels' CMake files name the Python of the machine that built them.
grep -rl /opt/python "$venv"/share/*/cmake | xargs -r sed -i -E 's#"/opt/python/[^"]*"#""#'

for definitions in "$here"/*/msg; do
    name=$(basename "$(dirname "$definitions")")
    source="$work/$name"
    mkdir "$source"
    cp -r "$definitions" "$source"
    cat > "$source/package.xml" <<XML
<package format="3">
  <name>$name</name><version>0.0.0</version><description>For tests</description><license>Apache-2.0</license>
  <maintainer email="maintainers@example.org">The ghost_deblur_ros maintainers</maintainer>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
XML
    cat > "$source/CMakeLists.txt" <<CMAKE
cmake_minimum_required(VERSION 3.16)
project($name)
foreach(dependency ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(\${dependency} REQUIRED)
endforeach()
file(GLOB definitions RELATIVE \${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces($name \${definitions} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
CMAKE
    echo "building $name"
    {
        cmake -S "$source" -B "$source/build" -DCMAKE_PREFIX_PATH="$venv" -DCMAKE_INSTALL_PREFIX="$venv" \
            -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$venv/bin/python" &&
            cmake --build "$source/build" --parallel 2 &&
            cmake --install "$source/build"
    } > "$work/log" 2>&1 || { tail -n 40 "$work/log"; exit 1; }
done
