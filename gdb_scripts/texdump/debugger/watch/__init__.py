"""What texwatch is made of: a breakpoint that acts and goes on, and a record of the last hit."""
