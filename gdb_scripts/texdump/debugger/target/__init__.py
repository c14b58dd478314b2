"""The stopped program, as the debugger shows it to the plugin."""
