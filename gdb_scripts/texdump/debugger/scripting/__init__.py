"""This package holds what scripts call: the Python API, $texel and $texstat."""
