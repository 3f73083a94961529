"""What a workstation runs. Nothing that runs on the robot imports it."""
