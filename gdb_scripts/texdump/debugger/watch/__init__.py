"""The parts of texwatch: breakpoints that dump and go on, and the state that their dumps share.

`location` serves --break and `launches` serves --kernel, and `visible` has their base class.
`series` and `changes` keep what one dump hands on to the next.
"""
