"""The emulator of the profiled CMB likelihood."""
