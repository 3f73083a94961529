"""The stages side by side and against the clock: wiring, deadlines, queues and threads. It knows nothing of ROS."""
