"""The pipeline's resample step. Pictures, their sizes and their boxes are operands, so none of them is planned for.

The planner cuts the target into bands of rows, and plans each from bytes in scratch (plan/bands.pxd). A call then:

1. finds where each picture goes (`placement`), and which of its scaled rows and columns the target keeps;
2. hands runs of `bands` to the `threads`. A `worker` makes the `taps` of a picture when it first meets it;
3. for each row of a band, reads the source `rows` that it lacks, filters them across into a ring, and filters down;
4. fills the border, and runs the band's ordinary steps.
"""
