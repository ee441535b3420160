"""Turns two views of one logical shape into a program for the executor. Nothing here names a format.

1. `views` describes each side as digits per axis; `simplify` drops and fuses axes, and finds the gaps to zero.
2. `tiles` cuts the index space into tiles that fit the cache. Only the last tile along an axis differs from the rest.
3. `routes` decides how one tile travels: straight across, or through stages in a scratch buffer. `costs`
   ranks the ways.
4. `boxes` cuts each leg of the route into loop nests with constant strides, and `kernels` picks a kernel for each.
   `stages` does so for a conversion, and `fusion` finds the boxes where one kernel can convert and move.

`planner` puts these together, and `program` holds the result as plain values.
"""
