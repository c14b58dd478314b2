"""What users read: lines, tables, help and JSON."""
