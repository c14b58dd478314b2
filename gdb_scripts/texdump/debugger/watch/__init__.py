"""What texwatch is made of: breakpoints that act and go on, and what their dumps share."""
