"""The systems that ours is compared with. Each is tuned on validation data, and may hold dense matrices."""
