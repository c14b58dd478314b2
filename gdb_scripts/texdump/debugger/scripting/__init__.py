"""What scripts call: the Python API, $texel and $texstat."""
