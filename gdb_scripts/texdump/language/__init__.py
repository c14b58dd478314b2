"""What users type: the commands, their options, and file names."""
