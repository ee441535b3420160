// Interleaving: a record holds chunk 0 of a field of each of its rows, then chunk 1 of each, and so on.
#pragma once

#include "fields.h"
#include "table.h"

namespace {

// Each round rotates the bits of every chunk's index left by one, so log2(n) rounds transpose a matrix of n rows.
template <int Width, int MatrixRows, class V, int Count>
TP_INLINE void transpose_chunks(V (&v)[Count]) {
  if constexpr (MatrixRows > 1) {
    V zipped[Count];
    TP_UNROLL for (int i = 0; i < Count / 2; ++i) {
      zipped[2 * i] = zip_low<Width>(v[i], v[i + Count / 2]);
      zipped[2 * i + 1] = zip_high<Width>(v[i], v[i + Count / 2]);
    }
    TP_UNROLL for (int i = 0; i < Count; ++i) v[i] = zipped[i];
    transpose_chunks<Width, MatrixRows / 2>(v);
  }
}

template <class V>
TP_INLINE void store_lanes(V v, Byte* to, Index step) {
  TP_UNROLL for (int i = 0; i < V::kLanes; ++i) v.lane(i).store(to + i * step);
}

// Calls move(field in the first row, field in the record) for each record.
template <int Rows, class Move>
TP_INLINE void for_records(const TpWeaving& job, Move move) {
  for (Index i = 0; i < job.count; ++i) {
    move(job.in_rows + i * job.block_size, job.in_records + i * Rows * job.block_size);
  }
}

// A field that is a whole number of lanes. A lane transposes as many rows as it has chunks, and the next lane of the
// vector the rows after those, so that the record sees whole vectors.
template <int Rows, int Width, bool Undo, class V = Bytes>
void weave_chunks(const TpWeaving* given) {
  constexpr int kChunks = kLane / Width, kPerLane = lesser(Rows, kChunks), kRecordStep = greater(Rows * Width, kLane);
  if constexpr (V::kLanes * kPerLane > Rows) {
    weave_chunks<Rows, Width, Undo, typename V::Half>(given);
  } else {
    const TpWeaving job = *given;
    const Index lane_step = kPerLane * job.row_stride;
    Byte flips[kLane];
    memset(flips, job.flip, kLane);
    const V flip = V::repeat_lane(flips);
    const auto weave_lane = [&](Byte* in_rows, Byte* in_record) TP_INLINE_LAMBDA {
      TP_UNROLL for (int row = 0; row < Rows; row += V::kLanes * kPerLane) {
        Byte *rows = in_rows + row * job.row_stride, *record = in_record + row * Width;
        V v[kPerLane];
        TP_UNROLL for (int i = 0; i < kPerLane; ++i) {
          v[i] = Undo ? V::load(record + i * kRecordStep) : V::load_lanes(rows + i * job.row_stride, lane_step);
          v[i] = v[i] ^ flip;
        }
        transpose_chunks<Width, Undo ? kChunks : kPerLane>(v);
        TP_UNROLL for (int i = 0; i < kPerLane; ++i) {
          Undo ? store_lanes(v[i], rows + i * job.row_stride, lane_step) : v[i].store(record + i * kRecordStep);
        }
      }
    };
    if (job.field_size == kLane) return for_records<Rows>(job, weave_lane);
    for_records<Rows>(job, [&](Byte* block, Byte* record) TP_INLINE_LAMBDA {
      for (Index at = 0; at < job.field_size; at += kLane) weave_lane(block + at, record + at * Rows);
    });
  }
}

// A field that is a single chunk.
template <int Rows, int Width, bool Undo>
void weave_whole(const TpWeaving* given) {
  const TpWeaving job = *given;
  for_records<Rows>(job, [&](Byte* block, Byte* record) {
    TP_UNROLL for (int row = 0; row < Rows; ++row) {
      Byte *in_row = block + row * job.row_stride, *in_record = record + row * Width;
      memcpy(Undo ? in_row : in_record, Undo ? in_record : in_row, Width);
    }
  });
}

// Eight rows' 6-bit packs become eight packs of which the g-th holds every row's g-th scale and minimum.
template <bool Undo>
void transpose_packs(const TpWeaving* given) {
  const TpWeaving job = *given;
  for_records<8>(job, [&](Byte* block, Byte* record) {
    const auto pack_at = [&](bool in_record, int i) {
      return in_record ? record + 12 * i : block + i * job.row_stride;
    };
    Bytes16 v[8];
    TP_UNROLL for (int i = 0; i < 8; ++i) v[i] = Bytes16::load(pack_at(Undo, i));  // codes follow every pack
    transpose_chunks<1, 8>(v);
    uint64_t bytes[12];  // bytes[k] is byte k of all eight packs
    TP_UNROLL for (int i = 0; i < 6; ++i) v[i].store(bytes + 2 * i);
    TP_UNROLL for (int j = 0; j < 4; ++j) {
      const uint64_t scales = bytes[j], minimums = bytes[4 + j], shared = bytes[8 + j];
      const SixBitPack early = {SixBitPack::early(scales), SixBitPack::early(minimums)};
      const SixBitPack late = {SixBitPack::late(scales, shared), SixBitPack::late(minimums, shared >> 4)};
      early.write(pack_at(!Undo, j));
      late.write(pack_at(!Undo, 4 + j));
    }
  });
}

template <int Rows, bool Undo>
TpWeave weaver_of(int width, int field_size) {
  if (field_size == width) {
    return width == 1 ? weave_whole<Rows, 1, Undo> : width == 2 ? weave_whole<Rows, 2, Undo> : nullptr;
  }
  if (width == 0) return Rows == 8 ? transpose_packs<Undo> : nullptr;
  if (field_size % kLane) return nullptr;
  switch (width) {
    case 1: return weave_chunks<Rows, 1, Undo>;
    case 2: return weave_chunks<Rows, 2, Undo>;
    case 4: return weave_chunks<Rows, 4, Undo>;
    case 8: return weave_chunks<Rows, 8, Undo>;
    default: return nullptr;
  }
}

TpWeave find_weaver(int rows, int width, int field_size, bool undo) {
  if (rows == 4) return (undo ? weaver_of<4, true> : weaver_of<4, false>)(width, field_size);
  if (rows == 8) return (undo ? weaver_of<8, true> : weaver_of<8, false>)(width, field_size);
  return nullptr;
}

}  // namespace
