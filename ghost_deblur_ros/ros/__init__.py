"""Nodes and message conversion: the only importer of rclpy."""
