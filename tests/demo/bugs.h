/* What `stages --bug NAME` plants. NVRTC reads this file too. */
#ifndef BUGS_H
#define BUGS_H

enum bug {
    BUG_NONE,
    /* The kernels make these mistakes, in every frame. */
    BUG_TEXEL,    /* decode writes one wrong texel */
    BUG_BORDER,   /* blur stops one row short of the last */
    BUG_NAN,      /* edges takes the root of a negative number */
    BUG_TWICE,    /* ink, which works in place, darkens the left half twice */
    BUG_CHANNELS, /* encode swaps red and blue */
    BUG_IDLE,     /* shrink writes nothing */
    /* The host makes these, in every frame. */
    BUG_GRID,  /* blur's grid is rounded down */
    BUG_PITCH, /* blur gets the width in place of the pitch */
    /* The host makes these, in the second frame. */
    BUG_UPLOAD,  /* the upload leaves out the last rows */
    BUG_SCALAR,  /* ink gets another strength */
    BUG_STALE,   /* ink gets the first frame's edges */
    BUG_ADDED,   /* edges is launched twice */
    BUG_DROPPED, /* shrink is not launched */
    BUG_ABORT,   /* the program aborts before ink */
    BUG_FAULT,   /* a kernel writes to address 0 before ink */
    BUG_COUNT,
};

#endif
