// The search behind the iq1, iq2 and iq3 encoders, in which a code stands for a run of four or eight values: an entry
// of a grid. At a given scale, `nearest_entries` finds each run's best entry of all. What is searched is the scale:
//
// 1. For each group, round at a few scales, refit each by least squares, and keep the best.
// 2. A block stores its groups' scales as odd multiples of one half. Round at the multiples around each scale, and
//    keep the best.
// 3. Refit the half to the block's codes.
#pragma once

#include "search.h"
#include "table.h"

namespace {

constexpr int kMostInGroup = 32, kSignRun = 8;

TP_INLINE Ints select(Mask mask, Ints a, Ints b) { return bits_of(select(mask, from_bits(a), from_bits(b))); }
TP_INLINE Ints operator^(Ints a, Ints b) { return as_ints(as_bytes(a) ^ as_bytes(b)); }
TP_INLINE Floats square(Floats a) { return a * a; }

// What a quarter of a run would cost with each pattern of levels.
TP_INLINE void cost_patterns(const TpGrid& grid, const Floats* x, const Floats* weight, Floats scale, Floats* costs) {
  const auto cost = [&](int lane, int level) TP_INLINE_LAMBDA {
    return weight[lane] * square(x[lane] - scale * all(grid.levels[level]));
  };
  if (grid.lanes == 4) {
    for (int level = 0; level < 8; ++level) costs[level] = cost(0, level);
    costs[8] = costs[7];  // in no entry
  } else {
    for (int i = 0; i < TP_PATTERNS; ++i) costs[i] = cost(0, i / 3) + cost(1, i % 3);
  }
}

// For two neighbouring runs, the entries of least error, as keys of `grid.entry_of`.
//
// An entry's error is its head's plus its tail's, and there are few of either. So the tails' errors are tabled, and an
// entry then takes one load and one minimum. The lowest bits of a tail's error say which tail it is.
TP_SHARED void nearest_entries(const TpGrid& grid, const Floats* x, const Floats* weight, Floats scale, Ints* keys,
                                 Floats* errors) {
  const Ints tail_bits = Ints::all(TP_KEY_STEP - 1), error_bits = Ints::all(-TP_KEY_STEP);
  Floats quarters[2][4][TP_PATTERNS], tails[TP_HALVES][2];
  TP_ROLLED for (int i = 0; i < 8; ++i) {
    cost_patterns(grid, x + i * grid.lanes / 4, weight + i * grid.lanes / 4, scale, quarters[i / 4][i % 4]);
  }
  TP_ROLLED for (int run = 0; run < 2; ++run) {
    Ints tail = Ints::all(0);
    TP_ROLLED for (int third = 0; third < TP_PATTERNS; ++third) {
      const Floats so_far = quarters[run][2][third] + all(1e-30f);  // a zero would become subnormal, which is slow
      TP_UNROLL for (int fourth = 0; fourth < TP_PATTERNS; ++fourth, tail = tail + Ints::all(1)) {
        const Ints error = bits_of(so_far + quarters[run][3][fourth]);
        tails[third * TP_PATTERNS + fourth][run] = from_bits((error & error_bits) | tail);
      }
    }
  }

  const Floats none = all(__builtin_inff());
  Floats least[] = {none, none}, best_tail[] = {none, none};
  Ints best_head[] = {Ints::all(0), Ints::all(0)};
  const uint8_t* next = grid.tails;
  for (const TpGridHead* head = grid.heads; head < grid.heads + grid.head_count; ++head) {
    Floats even[] = {none, none}, odd[] = {none, none};
    TP_ROLLED for (const uint8_t* end = next + head->tail_count; next < end; next += 2) {
      TP_UNROLL for (int run = 0; run < 2; ++run) {
        even[run] = min(even[run], tails[next[0]][run]);
        odd[run] = min(odd[run], tails[next[1]][run]);
      }
    }
    TP_UNROLL for (int run = 0; run < 2; ++run) {
      const Floats tail = min(even[run], odd[run]);
      const Floats error = quarters[run][0][head->first] + quarters[run][1][head->second] + tail;
      const Mask better = error < least[run];
      best_tail[run] = select(better, tail, best_tail[run]);
      best_head[run] = select(better, Ints::all(head->key), best_head[run]);
      least[run] = min(least[run], error);
    }
  }
  TP_UNROLL for (int run = 0; run < 2; ++run) {
    keys[run] = best_head[run] | (bits_of(best_tail[run]) & tail_bits);
    errors[run] = least[run];
  }
}

// Groups, rounded at one scale. With q for the values at a scale of 1, `qx` and `qq` are weighted sums of products.
struct Rounding {
  Ints keys[kMostInGroup / 4], signs[kMostInGroup / kSignRun];
  Floats error, qx, qq;

  TP_INLINE void keep_better(const Rounding& other) {
    const Mask better = other.error < error;
    for (int i = 0; i < kMostInGroup / 4; ++i) keys[i] = select(better, other.keys[i], keys[i]);
    for (int i = 0; i < kMostInGroup / kSignRun; ++i) signs[i] = select(better, other.signs[i], signs[i]);
    error = select(better, other.error, error);
    qx = select(better, other.qx, qx);
    qq = select(better, other.qq, qq);
  }
};

// A vector of groups of one type.
struct GridSample {
  const TpGridType& type;
  const Floats *x, *weight;

  // Between the scale that suits the typical value and the one that just reaches the greatest.
  TP_INLINE Floats likely_scale(float towards_greatest) const {
    Floats total = all(0), greatest = all(0);
    for (int i = 0; i < type.group; ++i) {
      total = total + magnitude(x[i]);
      greatest = max(greatest, magnitude(x[i]));
    }
    return total * all((1 - towards_greatest) / (type.group * type.grid->mean_level)) +
           greatest * all(towards_greatest / type.grid->top_level);
  }

  TP_SHARED Rounding round(Floats scale) const {
    Rounding found = {};
    Floats folded[kMostInGroup], offsets[kMostInGroup / kSignRun] = {};
    if (type.offset_run) {
      choose_with_offsets(scale, found, offsets);
    } else {
      for (int i = 0; i < type.group; i += kSignRun) found.signs[i / kSignRun] = fold_signs(i, scale, folded + i);
      Floats errors[kMostInGroup / 4];
      choose_entries(folded, scale, found.keys, errors);
    }
    add_up(type.offset_run ? x : folded, offsets, scale, found);
    return found;
  }

 private:
  TP_INLINE void choose_entries(const Floats* wanted, Floats scale, Ints* keys, Floats* errors) const {
    for (int i = 0; i < type.group; i += 2 * type.grid->lanes, keys += 2, errors += 2) {
      nearest_entries(*type.grid, wanted + i, weight + i, scale, keys, errors);
    }
  }

  // The sign byte of the eight values from `first` on; `folded` gets the values times those signs.
  // Where the count of minus signs must be even, the value that suffers least may get the wrong one.
  TP_INLINE Ints fold_signs(int first, Floats scale, Floats* folded) const {
    const Floats lowest = scale * all(type.grid->levels[0]);
    Ints signs = Ints::all(0), count = Ints::all(0), victim = Ints::all(0);
    Floats least_harm = all(__builtin_inff());
    TP_ROLLED for (int i = 0; i < kSignRun; ++i) {
      const Floats size = magnitude(x[first + i]);
      const Floats harm = weight[first + i] * (square(size + lowest) - square(min(magnitude(size - lowest), lowest)));
      victim = select(harm < least_harm, Ints::all(1 << i), victim);
      least_harm = min(least_harm, harm);
      signs = signs | select(x[first + i] < all(0), Ints::all(1 << i), Ints::all(0));
      count = count + select(x[first + i] < all(0), Ints::all(1), Ints::all(0));
    }
    if (type.even_signs) signs = signs ^ (victim & (Ints::all(0) - (count & Ints::all(1))));
    TP_ROLLED for (int i = 0; i < kSignRun; ++i) {
      folded[i] = from_bits(bits_of(x[first + i]) ^ shift_left<31>(signs >> i));
    }
    return signs;
  }

  // Tries the grid raised and lowered by an eighth. A sign is 1 where lowering is better.
  TP_INLINE void choose_with_offsets(Floats scale, Rounding& found, Floats* offsets) const {
    Floats shifted[kMostInGroup], errors[2][kMostInGroup / kSignRun];
    Ints keys[2][kMostInGroup / kSignRun];
    TP_ROLLED for (int lowered = 0; lowered < 2; ++lowered) {
      for (int i = 0; i < type.group; ++i) shifted[i] = x[i] - scale * all(lowered ? -0.125f : 0.125f);
      choose_entries(shifted, scale, keys[lowered], errors[lowered]);
    }
    const int together = type.offset_run / kSignRun;
    for (int first = 0; first < type.group / kSignRun; first += together) {
      Floats gain = all(0);
      TP_ROLLED for (int run = first; run < first + together; ++run) gain = gain + (errors[0][run] - errors[1][run]);
      TP_ROLLED for (int run = first; run < first + together; ++run) {
        found.keys[run] = select(all(0) < gain, keys[1][run], keys[0][run]);
        found.signs[run] = select(all(0) < gain, Ints::all(1), Ints::all(0));
        offsets[run] = select(all(0) < gain, all(-0.125f), all(0.125f));
      }
    }
  }

  // Looks up the entries that were found, and fills in the sums.
  TP_INLINE void add_up(const Floats* wanted, const Floats* offsets, Floats scale, Rounding& found) const {
    const TpGrid& grid = *type.grid;
    float levels[kMostInGroup / 4][kFloats][4];
    TP_ROLLED for (int four = 0; four < type.group / 4; ++four) {
      int32_t keys[kFloats];
      found.keys[grid.lanes == 4 ? four : four / 2].store(keys);
      const float* entries = grid.entries + (4 * four & (grid.lanes - 1));
      for (int g = 0; g < kFloats; ++g) memcpy(levels[four][g], entries + grid.entry_of[keys[g]] * grid.lanes, 16);
    }
    Floats error = all(0), qx = all(0), qq = all(0);
    TP_ROLLED for (int first = 0; first < type.group; first += 4) {
      Columns<4> columns;
      columns.load(levels[first / 4][0]);
      TP_UNROLL for (int i = first; i < first + 4; ++i) {
        const Floats q = columns.x[i - first] + offsets[first / kSignRun], weighted = weight[i] * q;
        error = error + weight[i] * square(wanted[i] - scale * q);
        qx = qx + weighted * wanted[i];
        qq = qq + weighted * q;
      }
    }
    found.error = error, found.qx = qx, found.qq = qq;
  }
};

// All three steps over a batch.
class GridSearch {
  static constexpr int kMostGroups = kBatch / 16;
  const TpGridType& type;
  const int groups = kBatch / type.group, per_block = kSuperBlock / type.group;
  Floats x[kBatch / kFloats], weight[kBatch / kFloats];
  float scales[kMostGroups], units[kMostGroups], qx[kMostGroups], qq[kMostGroups];

  TP_INLINE GridSample sample(int g) const {
    return {type, x + g / kFloats * type.group, weight + g / kFloats * type.group};
  }

  template <int Group>
  TP_INLINE void load(const float* values, const float* importance) {
    TP_ROLLED for (int first = 0; first < kBatch; first += kFloats * Group) {
      Sample<Group> loaded;
      loaded.load(values + first, importance ? importance + first : nullptr);
      memcpy(x + first / kFloats, loaded.x, sizeof loaded.x);
      memcpy(weight + first / kFloats, loaded.weight, sizeof loaded.weight);
    }
  }

  TP_INLINE void fit_scales(int g) {
    BestFit best;
    // Offsets double the work of a trial, and the grid that has them is the largest.
    const Trials trials = type.offset_run ? Trials{0.1f, 0.6f, 2} : Trials{0, 0.5f, 3};
    TP_ROLLED for (int trial = 0; trial < trials.count; ++trial) {
      const Rounding found = sample(g).round(sample(g).likely_scale(trials[trial]));
      const Floats scale = found.qx / found.qq;
      best.offer({scale, all(0)}, all(0) - scale * found.qx);
    }
    best.fit.scale.store(scales + g);
  }

  TP_INLINE void choose_unit(int b) {
    float greatest = 0;
    TP_ROLLED for (int g = b * per_block; g < (b + 1) * per_block; ++g) greatest = greater(greatest, scales[g]);
    const float unit = half_to_float(half_not_clipping(lesser(greatest / (2 * type.multiples - 1), kGreatestHalf)));
    TP_ROLLED for (int g = b * per_block; g < (b + 1) * per_block; ++g) units[g] = unit;
  }

  TP_INLINE void choose_codes(int g, TpGridCodes* blocks) {
    constexpr int kTried = 3;
    const Floats unit = Floats::load(units + g);
    const Floats exact = (Floats::load(scales + g) * reciprocal_or_zero(unit) - all(1)) * all(0.5f);
    const Floats lowest = WholeLevels{0, float(type.multiples - kTried)}.nearest(exact - all((kTried - 1) / 2.0f));
    Rounding best = {};
    best.error = all(__builtin_inff());
    Floats chosen = lowest;
    TP_ROLLED for (int trial = 0; trial < kTried; ++trial) {
      const Floats multiple = lowest + all(trial);
      const Rounding found = sample(g).round(unit * (multiple + multiple + all(1)));
      chosen = select(found.error < best.error, multiple, chosen);
      best.keep_better(found);
    }
    const Floats odd = chosen + chosen + all(1);
    (best.qx * odd).store(qx + g);
    (best.qq * odd * odd).store(qq + g);
    hand_out(g, truncate_to_ints(chosen), best, blocks);
  }

  // From the elements of vectors to the blocks that their groups are in.
  TP_INLINE void hand_out(int g, Ints multiples, const Rounding& best, TpGridCodes* blocks) const {
    const auto each_group = [&](const Ints* numbers, int count, auto use) TP_INLINE_LAMBDA {
      TP_ROLLED for (int i = 0; i < kFloats; ++i) {
        TpGridCodes& block = blocks[(g + i) / per_block];
        const int first = (g + i) % per_block * count;
        TP_ROLLED for (int n = 0; n < count; ++n) {
          use(block, first + n, load_scalar<int32_t>((const Byte*)(numbers + n) + 4 * i));
        }
      }
    };
    const TpGrid& grid = *type.grid;
    each_group(&multiples, 1, [](TpGridCodes& block, int at, int number) { block.multiples[at] = number; });
    each_group(best.signs, type.group / kSignRun, [](TpGridCodes& block, int at, int bits) { block.signs[at] = bits; });
    each_group(best.keys, type.group / grid.lanes,
               [&](TpGridCodes& block, int at, int key) { block.entries[at] = grid.entry_of[key]; });
  }

  TP_INLINE uint16_t refitted_half(int b) const {
    float along = 0, length = 0;
    TP_ROLLED for (int g = b * per_block; g < (b + 1) * per_block; ++g) along += qx[g], length += qq[g];
    const bool is_zero = !(units[b * per_block] > 0 && along > 0 && length > 0);
    return is_zero ? 0 : float_to_half(lesser(along / length, kGreatestHalf));
  }

 public:
  TP_INLINE GridSearch(const TpGridType& type, const float* values, const float* importance, TpGridCodes* blocks)
      : type(type) {
    type.group == 16 ? load<16>(values, importance) : load<32>(values, importance);
    for (int g = 0; g < groups; g += kFloats) fit_scales(g);
    TP_ROLLED for (int b = 0; b < kSuperBlocks; ++b) choose_unit(b);
    for (int g = 0; g < groups; g += kFloats) choose_codes(g, blocks);
    TP_ROLLED for (int b = 0; b < kSuperBlocks; ++b) blocks[b].half = refitted_half(b);
  }
};

void search_grid(const TpGridType* type, const float* values, const float* importance, TpGridCodes* blocks,
                 Index count) {
  in_batches<kSuperBlock, 1>(values, importance, blocks, count, [type](auto... batch) { GridSearch(*type, batch...); });
}

}  // namespace
