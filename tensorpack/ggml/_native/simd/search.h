// The search behind the K-quant and iq4 encoders.
//
// 1. For each group, try a range of scales. Round the values at each, refit the scale to those codes by least
//    squares, and keep the fit with the least error.
// 2. A block stores its groups' scales as small multiples of one half. Of the two multiples around each scale, keep the
//    one that really gives the lesser error.
// 3. Round the values once more, at the scales that a decoder will see.
//
// Errors are weighted towards a group's larger values, which matter more to a model.
#pragma once

#include "fields.h"
#include "groups.h"

namespace {

constexpr int kSuperBlock = 256, kSuperBlocks = kBatch / kSuperBlock;

// Levels say which numbers a code can stand for. These are the whole numbers from Low to High.
template <int Low, int High>
struct WholeLevels {
  static TP_INLINE Floats nearest(Floats a) { return nearest_whole(clamp(a, Low, High)); }
  static TP_INLINE Ints code(Floats a) { return truncate_to_ints(nearest(a)) - Ints::all(Low); }
};

// The levels at which to try putting a group's extreme value (or, with a minimum, its range).
struct Trials {
  float first, step;
  int count;

  constexpr float operator[](int i) const { return first + step * i; }
};

// Per group: value = scale * level - minimum.
struct Fit {
  Floats scale, minimum;
};

// The fit with the least loss so far. A loss of NaN, as a group of zeros gives, never wins.
struct BestFit {
  Fit fit = {all(0), all(0)};
  Floats loss = all(__builtin_inff());

  TP_INLINE void offer(Fit other, Floats other_loss) {
    const Mask better = other_loss < loss;
    fit = {select(better, other.scale, fit.scale), select(better, other.minimum, fit.minimum)};
    loss = select(better, other_loss, loss);
  }
};

template <int Group>
struct Sample : Columns<Group> {
  using Columns<Group>::x;
  Floats weight[Group];

  TP_NOINLINE void load(const float* values) {
    Columns<Group>::load(values);
    Floats total = all(0);
    for (const Floats& value : x) total = total + magnitude(value);
    const Floats typical = total * all(1.25f / Group);  // the RMS, were the values Gaussian
    for (int i = 0; i < Group; ++i) weight[i] = typical + magnitude(x[i]);
  }

  template <class Levels>
  TP_INLINE Floats error(Fit fit) const {
    const Floats inverse = reciprocal_or_zero(fit.scale);
    Floats total = all(0);
    for (int i = 0; i < Group; ++i) {
      const Floats lifted = x[i] + fit.minimum, miss = Levels::nearest(lifted * inverse) * fit.scale - lifted;
      total = total + weight[i] * miss * miss;
    }
    return total;
  }
};

// Below this, even the least half is far too coarse a scale, and the sums of a search would underflow.
TP_INLINE Floats reciprocal_unless_negligible(Floats a) {
  return select(all(1e-12f) < magnitude(a), all(1) / a, all(0));
}

// Step 1, without a minimum.
template <class Levels, int Group>
TP_INLINE Floats fit_scale(const Sample<Group>& sample, Trials trials) {
  const Floats per_extreme = reciprocal_unless_negligible(sample.extreme());
  BestFit best;
  for (int trial = 0; trial < trials.count; ++trial) {
    const Floats inverse = all(trials[trial]) * per_extreme;
    Floats qx = all(0), qq = all(0);
    _Pragma("GCC unroll 4")
    for (int i = 0; i < Group; ++i) {
      const Floats q = Levels::nearest(sample.x[i] * inverse), weighted = sample.weight[i] * q;
      qx = qx + weighted * sample.x[i];
      qq = qq + weighted * q;
    }
    const Floats scale = qx / qq;
    best.offer({scale, all(0)}, all(0) - scale * qx);  // the error, less the sum of squares that all trials share
  }
  return best.fit.scale;
}

// Step 1, with a minimum, which blocks cannot store below zero.
template <class Levels, int Group>
TP_INLINE Fit fit_scale_and_minimum(const Sample<Group>& sample, Trials trials) {
  Floats low, high;
  sample.bounds(low, high);
  low = select(low < all(0), low, all(0));
  // Fitting y = x - low keeps the sums small when the values sit far below zero.
  Floats y[Group], sum_w = all(0), sum_y = all(0);
  for (int i = 0; i < Group; ++i) {
    y[i] = sample.x[i] - low;
    sum_w = sum_w + sample.weight[i];
    sum_y = sum_y + sample.weight[i] * y[i];
  }
  const Floats most_offset = all(0) - low;
  BestFit best;
  best.fit.minimum = most_offset;
  const auto refit = [&](Floats inverse, Floats origin) TP_INLINE_LAMBDA {
    Floats sum_q = all(0), qq = all(0), qy = all(0);
    _Pragma("GCC unroll 4")
    for (int i = 0; i < Group; ++i) {
      const Floats q = Levels::nearest((y[i] - origin) * inverse), weighted = sample.weight[i] * q;
      sum_q = sum_q + weighted;
      qq = qq + weighted * q;
      qy = qy + weighted * y[i];
    }
    const Floats determinant = sum_w * qq - sum_q * sum_q;
    Floats offset = (qq * sum_y - sum_q * qy) / determinant;
    offset = select(all(1e-4f) * sum_w * qq < determinant, offset, most_offset);  // else all codes are about equal
    offset = select(offset < most_offset, offset, most_offset);
    const Floats along = qy - offset * sum_q, scale = along / qq;
    best.offer({scale, most_offset - offset}, offset * (offset * sum_w - sum_y - sum_y) - scale * along);
  };
  const Floats per_range = reciprocal_unless_negligible(high - low);
  for (int trial = 0; trial < trials.count; ++trial) refit(all(trials[trial]) * per_range, all(0));
  // The trials all began at the lowest value; let the best one settle where it likes.
  for (int round = 0; round < 2; ++round) refit(reciprocal_or_zero(best.fit.scale), most_offset - best.fit.minimum);
  return best.fit;
}

// One number for each group of a batch, stored as a block's half times a multiple from Low to High.
template <int Group, int Low, int High>
struct Multiples {
  static constexpr int kGroups = kBatch / Group, kPerBlock = kSuperBlock / Group;
  uint16_t half[kSuperBlocks];
  float unit[kGroups], value[kGroups];
  int32_t multiple[kGroups];

  // Gives each block's greatest value the longest multiple.
  TP_INLINE void choose_units() {
    for (int b = 0; b < kSuperBlocks; ++b) {
      float extreme = 0;
      for (int g = b * kPerBlock; g < (b + 1) * kPerBlock; ++g) {
        if (__builtin_fabsf(value[g]) > __builtin_fabsf(extreme)) extreme = value[g];
      }
      const float wanted = extreme / (Low < 0 ? Low : High);
      half[b] = float_to_half(wanted);
      // Subnormal halves are so coarse that rounding down would clip the block.
      const bool subnormal = (half[b] & 0x7C00) == 0;
      if (subnormal && __builtin_fabsf(half_to_float(half[b])) < __builtin_fabsf(wanted)) ++half[b];
      for (int g = b * kPerBlock; g < (b + 1) * kPerBlock; ++g) unit[g] = half_to_float(half[b]);
    }
  }

  // The storable numbers just below (side 0) or above (side 1) those of the groups from g on.
  TP_INLINE Floats neighbour(int g, int side) const {
    const Floats exact = in_units(g, Floats::load(value + g));
    return WholeLevels<Low, High>::nearest(exact + all(side - 0.5f)) * Floats::load(unit + g);
  }

  TP_INLINE void settle(int g, Floats storable) {
    storable.store(value + g);
    WholeLevels<Low, High>::code(in_units(g, storable)).store(multiple + g);
  }

  // Counted from Low.
  TP_INLINE void block_multiples(int b, Byte (&to)[kPerBlock]) const {
    for (int g = 0; g < kPerBlock; ++g) to[g] = Byte(multiple[b * kPerBlock + g]);
  }

 private:
  TP_INLINE Floats in_units(int g, Floats a) const { return a * reciprocal_or_zero(Floats::load(unit + g)); }
};

// All three steps over a batch. Scales that come with a minimum are unsigned, and the minimums have as many bits.
template <int Group, class Levels, int ScaleBits, bool WithMinimum>
struct Search {
  static constexpr int kGroups = kBatch / Group, kLowest = WithMinimum ? 0 : -(1 << (ScaleBits - 1));
  Multiples<Group, kLowest, kLowest + (1 << ScaleBits) - 1> scales, minimums;
  Byte codes[kBatch];

  TP_INLINE Search(const float* values, Trials trials) {
    Sample<Group> samples[kGroups / kFloats];
    for (int g = 0; g < kGroups; g += kFloats) {
      Sample<Group>& sample = samples[g / kFloats];
      sample.load(values + g * Group);
      if constexpr (WithMinimum) {
        const Fit fit = fit_scale_and_minimum<Levels>(sample, trials);
        fit.scale.store(scales.value + g);
        fit.minimum.store(minimums.value + g);
      } else {
        fit_scale<Levels>(sample, trials).store(scales.value + g);
      }
    }
    scales.choose_units();
    if constexpr (WithMinimum) minimums.choose_units();

    float inverse[kGroups];
    for (int g = 0; g < kGroups; g += kFloats) {
      BestFit best;
      for (int corner = 0; corner < (WithMinimum ? 4 : 2); ++corner) {
        const Fit fit = {scales.neighbour(g, corner % 2), WithMinimum ? minimums.neighbour(g, corner / 2) : all(0)};
        best.offer(fit, samples[g / kFloats].template error<Levels>(fit));
      }
      scales.settle(g, best.fit.scale);
      if constexpr (WithMinimum) minimums.settle(g, best.fit.minimum);
      reciprocal_or_zero(best.fit.scale).store(inverse + g);
    }
    make_codes<Group>(values, codes, [&](Floats x, int g) {
      return Levels::code((WithMinimum ? x + all(minimums.value[g]) : x) * all(inverse[g]));
    });
  }
};

}  // namespace
