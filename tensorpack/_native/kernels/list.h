// Every kernel: its id, its name, its limits and costs (in its family's limits.h), and its version in portable/.
// kernel.pxd repeats the ids for Cython.
#pragma once

#define TP_KERNEL_LIST(X)                                                                     \
  X(TP_COPY, "copy", CopyLimits, tp_move)                                                     \
  X(TP_FILL, "fill", RunLimits, tp_move)                                                      \
  X(TP_STRIDED, "strided", RunLimits, tp_move)                                                \
  X(TP_PERMUTE, "permute", PermuteLimits, tp_permute)                                         \
  X(TP_TRANSPOSE, "transpose", TransposeLimits, tp_move)                                      \
  X(TP_TRANSPOSE_RELAYED, "transpose_relayed", StageLimits, tp_move)                          \
  X(TP_INTERLEAVE, "interleave", InterleaveLimits, tp_move)                                   \
  X(TP_DEINTERLEAVE, "deinterleave", DeinterleaveLimits, tp_move)                             \
  X(TP_REGROUP, "regroup", RegroupLimits, tp_move)                                            \
  X(TP_CONVERT, "convert", ConvertLimits, tp_in_batches<tp_convert>)                          \
  X(TP_CONVERT_PIXELS, "convert_pixels", ConvertPixelsLimits, tp_convert_pixels)              \
  X(TP_CONVERT_PLANES, "convert_planes", ConvertPlanesLimits, tp_convert_pixels)              \
  X(TP_CAST_PIXELS, "cast_pixels", CastPixelsLimits, tp_convert_pixels)                       \
  X(TP_CAST_PLANES, "cast_planes", CastPlanesLimits, tp_convert_pixels)                       \
  X(TP_QUANTIZE_PIXELS, "quantize_pixels", QuantizePixelsLimits, tp_convert_pixels)           \
  X(TP_DEQUANTIZE_PLANES, "dequantize_planes", DequantizePlanesLimits, tp_convert_pixels)     \
  X(TP_SCAN, "scan", StageLimits, tp_in_batches<tp_scan>)                                     \
  X(TP_SWAP_BYTES, "swap_bytes", StageLimits, tp_in_batches<tp_swap_bytes>)                   \
  X(TP_SPLIT_NIBBLES, "split_nibbles", NibbleLimits, tp_split_nibbles)                        \
  X(TP_JOIN_NIBBLES, "join_nibbles", NibbleLimits, tp_join_nibbles)                           \
  X(TP_FILL_NIBBLES, "fill_nibbles", FillNibblesLimits, tp_fill_nibbles)                      \
  X(TP_DEQUANTIZE, "dequantize", DequantizeLimits, tp_in_batches<tp_dequantize>)              \
  X(TP_LOOK_UP_NIBBLES, "look_up_nibbles", LookUpLimits, nullptr)                             \
  X(TP_QUANTIZE, "quantize", ScaleLimits, tp_in_batches<tp_quantize>)                         \
  X(TP_MAGNITUDES, "magnitudes", ScaleLimits, tp_magnitudes)                                  \
  X(TP_SPLIT_ROW, "split_row", StageLimits, tp_split_row)                                     \
  X(TP_ARRANGE_TAPS, "arrange_taps", StageLimits, tp_arrange_taps)                            \
  X(TP_FILTER_ACROSS, "filter_across", StageLimits, tp_filter_across)                         \
  X(TP_FILTER_DOWN, "filter_down", StageLimits, tp_filter_down)                               \
  X(TP_BLEND_DOWN, "blend_down", StageLimits, tp_blend_down)                                  \
  X(TP_DECODE, "decode", StageLimits, tp_decode)                                              \
  X(TP_ENCODE, "encode", StageLimits, tp_encode)                                              \
  X(TP_AVERAGE, "average", StageLimits, tp_in_batches<tp_average>)                            \
  X(TP_HALF_STEPS, "half_steps", StageLimits, tp_in_batches<tp_half_steps>)
