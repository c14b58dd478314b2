"""The kernel's side: what a launch was given, and the fetch at which a thread stands."""
