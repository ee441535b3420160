"""Turns the description of a pipeline into a program for the executor. Nothing here names a format.

    read -> resample -> convert -> write, with a border

1. `views` has each side as digits per axis. `simplify` drops and fuses axes, and `gaps` finds the bytes to zero.
2. `tiles` cuts the index space into tiles that fit the cache. Only the last tile along an axis differs from the rest.
3. `routes` decides how a tile travels: straight across, or by way of `scratch`. It searches once per sweep.
   `colour` goes before a route if channels must be computed, and after it if the target is an image.
   The tiles of a pipeline that resamples are `bands`, whose source is scratch.
4. `boxes` cuts each leg of a route into loop nests with constant strides. `moves` and `stages` find the role of each
   loop, and ask the kernels which of them takes the box, and at what cost.

`sweeps` sizes the tiles, `pipeline` puts it all together, and `program` holds the result. These passes are inline
functions over plain structs, which `planner` compiles. `passes` shows them to the tests one by one.
"""
