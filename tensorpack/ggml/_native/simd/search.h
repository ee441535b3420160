// The search behind the K-quant and iq4 encoders. Given importance, q4_0 and its like take the first and last steps.
//
// 1. For each group, try a range of scales. Round the values at each, refit the scale to those codes by least
//    squares, and keep the fit with the least error.
// 2. A block stores its groups' scales as small multiples of one half. Of the two multiples around each scale, keep the
//    one that really gives the lesser error. Given importance, then refit the half, which one column may decide.
// 3. Round the values once more, at the scales that a decoder will see.
//
// Errors are weighted by their columns' importance, and towards a group's larger values, which matter more to a model.
#pragma once

#include "fields.h"
#include "groups.h"

namespace {

constexpr int kSuperBlock = 256, kSuperBlocks = kBatch / kSuperBlock;
constexpr float kGreatestHalf = 65504;

// Levels say which numbers a code can stand for. These are the whole numbers from `low` to `high`.
struct WholeLevels {
  float low, high;

  TP_INLINE Floats nearest(Floats a) const { return nearest_whole(clamp(a, low, high)); }
  TP_INLINE Ints code(Floats a) const { return truncate_to_ints(nearest(a)) - Ints::all(int(low)); }
};

// The levels at which to try putting a group's extreme value (or, with a minimum, its range).
struct Trials {
  float first, step;
  int count;
  float every_other = 1;  // a factor for the odd trials

  constexpr float operator[](int i) const { return (first + step * i) * (i % 2 ? every_other : 1); }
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
  // One weight may then be a million times another, and a loss worked out from a fit's sums would be mostly rounding.
  bool has_importance;

  TP_SHARED void load(const float* values, const float* importance) {
    Columns<Group>::load(values);
    Floats total = all(0);
    for (const Floats& value : x) total = total + magnitude(value);
    const Floats typical = total * all(1.25f / Group);  // the RMS, were the values Gaussian
    for (int i = 0; i < Group; ++i) weight[i] = typical + magnitude(x[i]);
    has_importance = importance;
    if (!has_importance) return;
    // Size counts for less beside importance: models came out as good, and the weighted error lower.
    Columns<Group> given;
    given.load(importance);
    for (int i = 0; i < Group; ++i) weight[i] = (weight[i] + typical) * given.x[i];
  }

  template <class Levels>
  TP_INLINE Floats error(Levels levels, Fit fit) const {
    const Floats inverse = reciprocal_or_zero(fit.scale);
    Floats total = all(0);
    _Pragma("GCC unroll 2")
    for (int i = 0; i < Group; ++i) {
      const Floats lifted = x[i] + fit.minimum, miss = levels.nearest(lifted * inverse) * fit.scale - lifted;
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
TP_SHARED Floats fit_scale(const Sample<Group>& sample, Levels levels, Trials trials) {
  const Floats per_extreme = reciprocal_unless_negligible(sample.extreme());
  BestFit best;
  for (int trial = 0; trial < trials.count; ++trial) {
    const Floats inverse = all(trials[trial]) * per_extreme;
    Floats qx = all(0), qq = all(0);
    _Pragma("GCC unroll 4")
    for (int i = 0; i < Group; ++i) {
      const Floats q = levels.nearest(sample.x[i] * inverse), weighted = sample.weight[i] * q;
      qx = qx + weighted * sample.x[i];
      qq = qq + weighted * q;
    }
    const Fit fit = {qx / qq, all(0)};
    // The second is the error, less the sum of squares that all trials share.
    best.offer(fit, sample.has_importance ? sample.error(levels, fit) : all(0) - fit.scale * qx);
  }
  return best.fit.scale;
}

// Step 1, with a minimum, which blocks cannot store below zero. The levels start at 0.
template <int Group>
TP_SHARED Fit fit_scale_and_minimum(const Sample<Group>& sample, WholeLevels levels, Trials trials) {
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
  const auto refit = [&](Floats inverse, auto level_of) TP_INLINE_LAMBDA {
    Floats sum_q = all(0), qq = all(0), qy = all(0);
    _Pragma("GCC unroll 4")
    for (int i = 0; i < Group; ++i) {
      const Floats q = level_of(y[i]), weighted = sample.weight[i] * q;
      sum_q = sum_q + weighted;
      qq = qq + weighted * q;
      qy = qy + weighted * y[i];
    }
    const Floats determinant = sum_w * qq - sum_q * sum_q;
    Floats offset = (qq * sum_y - sum_q * qy) / determinant;
    // Without a determinant, all codes are about equal, or all that matter.
    const Floats otherwise = sample.has_importance ? (sum_y - sum_q / inverse) / sum_w : most_offset;
    offset = select(all(1e-4f) * sum_w * qq < determinant, offset, otherwise);
    offset = select(offset < most_offset, offset, most_offset);
    const Floats along = qy - offset * sum_q, scale = along / qq;
    const Fit fit = {scale, most_offset - offset};
    const Floats from_sums = offset * (offset * sum_w - sum_y - sum_y) - scale * along;
    best.offer(fit, sample.has_importance ? sample.error(levels, fit) : from_sums);
  };
  const Floats per_range = reciprocal_unless_negligible(high - low);
  for (int trial = 0; trial < trials.count; ++trial) {
    const Floats inverse = all(trials[trial]) * per_range;
    refit(inverse, [&](Floats a) TP_INLINE_LAMBDA { return nearest_whole(min(a * inverse, all(levels.high))); });
  }
  // The trials all began at the lowest value; let the best one settle where it likes.
  TP_ROLLED for (int round = 0; round < 2; ++round) {
    const Floats inverse = reciprocal_or_zero(best.fit.scale), origin = most_offset - best.fit.minimum;
    refit(inverse, [&](Floats a) TP_INLINE_LAMBDA { return levels.nearest((a - origin) * inverse); });
  }
  return best.fit;
}

// Subnormal halves are so coarse that rounding a unit down would clip its block.
TP_INLINE uint16_t half_not_clipping(float unit) {
  const uint16_t half = float_to_half(unit);
  return half + ((half & 0x7C00) == 0 && __builtin_fabsf(half_to_float(half)) < __builtin_fabsf(unit));
}

// One number for each group of a batch, stored as a block's half times a multiple within `range`.
template <int Group>
struct Multiples {
  static constexpr int kGroups = kBatch / Group, kPerBlock = kSuperBlock / Group;
  WholeLevels range;
  uint16_t half[kSuperBlocks];
  float unit[kGroups], value[kGroups];
  int32_t multiple[kGroups];

  // Gives each block's greatest value the longest multiple.
  TP_SHARED void choose_units() {
    TP_ROLLED for (int b = 0; b < kSuperBlocks; ++b) {
      float low = 0, high = 0;
      TP_ROLLED for (int g = b * kPerBlock; g < (b + 1) * kPerBlock; ++g) {
        low = lesser(low, value[g]), high = greater(high, value[g]);
      }
      const float extreme = -low > high ? low : high;
      half[b] = half_not_clipping(extreme / (range.low < 0 ? range.low : range.high));
      for (int g = b * kPerBlock; g < (b + 1) * kPerBlock; ++g) unit[g] = half_to_float(half[b]);
    }
  }

  // The storable numbers just below (side 0) or above (side 1) those of the groups from g on.
  TP_INLINE Floats neighbour(int g, int side) const {
    const Floats exact = in_units(g, Floats::load(value + g));
    return range.nearest(exact + all(side - 0.5f)) * Floats::load(unit + g);
  }

  TP_INLINE void settle(int g, Floats storable) {
    storable.store(value + g);
    range.code(in_units(g, storable)).store(multiple + g);
  }

  // Keeps the multiples.
  TP_INLINE void move_unit(int b, float change) {
    const float unit_now = unit[b * kPerBlock], wanted = unit_now + change;
    if (!(wanted * unit_now > 0 && __builtin_fabsf(wanted) <= kGreatestHalf)) return;
    half[b] = float_to_half(wanted);
    TP_ROLLED for (int g = b * kPerBlock; g < (b + 1) * kPerBlock; ++g) {
      unit[g] = half_to_float(half[b]);
      value[g] = unit[g] * signed_multiple(g);
    }
  }

  TP_INLINE float signed_multiple(int g) const { return multiple[g] + range.low; }

  // Counted from the lowest.
  TP_INLINE void block_multiples(int b, Byte (&to)[kPerBlock]) const {
    for (int g = 0; g < kPerBlock; ++g) to[g] = Byte(multiple[b * kPerBlock + g]);
  }

 private:
  TP_INLINE Floats in_units(int g, Floats a) const { return a * reciprocal_or_zero(Floats::load(unit + g)); }
};

// All three steps over a batch. Minimums have the same range of multiples as scales.
template <int Group, class Levels, bool WithMinimum>
struct Search {
  static constexpr int kGroups = kBatch / Group;
  Multiples<Group> scales, minimums;
  Byte codes[kBatch];

  TP_SHARED Search(const float* values, const float* importance, Levels levels, WholeLevels multiples, Trials trials) {
    scales.range = minimums.range = multiples;
    Sample<Group> samples[kGroups / kFloats];
    TP_ROLLED for (int g = 0; g < kGroups; g += kFloats) {
      Sample<Group>& sample = samples[g / kFloats];
      sample.load(values + g * Group, importance ? importance + g * Group : nullptr);
      if constexpr (WithMinimum) {
        const Fit fit = fit_scale_and_minimum(sample, levels, trials);
        fit.scale.store(scales.value + g);
        fit.minimum.store(minimums.value + g);
      } else {
        fit_scale(sample, levels, trials).store(scales.value + g);
      }
    }
    scales.choose_units();
    if constexpr (WithMinimum) minimums.choose_units();

    TP_ROLLED for (int g = 0; g < kGroups; g += kFloats) {
      BestFit best;
      TP_ROLLED for (int corner = 0; corner < (WithMinimum ? 4 : 2); ++corner) {
        const Fit fit = {scales.neighbour(g, corner % 2), WithMinimum ? minimums.neighbour(g, corner / 2) : all(0)};
        best.offer(fit, samples[g / kFloats].error(levels, fit));
      }
      scales.settle(g, best.fit.scale);
      if constexpr (WithMinimum) minimums.settle(g, best.fit.minimum);
    }
    if (importance) refit_units(samples, levels);

    float inverse[kGroups];
    for (int g = 0; g < kGroups; g += kFloats) reciprocal_or_zero(Floats::load(scales.value + g)).store(inverse + g);
    make_codes<Group>(values, codes, [&](Floats x, int g) {
      return levels.code((WithMinimum ? x + all(minimums.value[g]) : x) * all(inverse[g]));
    });
  }

 private:
  // Moves each block's halves to where its codes have the least error.
  TP_INLINE void refit_units(const Sample<Group>* samples, Levels levels) {
    float sum_w[kGroups], sum_q[kGroups], sum_miss[kGroups], qq[kGroups], q_miss[kGroups];
    TP_ROLLED for (int g = 0; g < kGroups; g += kFloats) {
      const Sample<Group>& sample = samples[g / kFloats];
      const Floats scale = Floats::load(scales.value + g), inverse = reciprocal_or_zero(scale);
      const Floats minimum = WithMinimum ? Floats::load(minimums.value + g) : all(0);
      Floats sums[5] = {};
      TP_ROLLED for (int i = 0; i < Group; ++i) {
        const Floats w = sample.weight[i], lifted = sample.x[i] + minimum;
        const Floats q = levels.nearest(lifted * inverse), miss = lifted - q * scale;
        const Floats terms[] = {w, w * q, w * miss, w * q * q, w * q * miss};
        TP_UNROLL for (int n = 0; n < 5; ++n) sums[n] = sums[n] + terms[n];
      }
      float* const totals[] = {sum_w, sum_q, sum_miss, qq, q_miss};
      TP_UNROLL for (int n = 0; n < 5; ++n) sums[n].store(totals[n] + g);
    }
    TP_ROLLED for (int b = 0; b < kSuperBlocks; ++b) {
      // The normal equations for the changes of the scales' unit, s, and of the minimums', m.
      double ss = 0, sm = 0, mm = 0, s_miss = 0, m_miss = 0;
      TP_ROLLED for (int g = b * scales.kPerBlock; g < (b + 1) * scales.kPerBlock; ++g) {
        const double s = scales.signed_multiple(g), m = WithMinimum ? -minimums.signed_multiple(g) : 0;
        ss += s * s * qq[g], sm += s * m * sum_q[g], mm += m * m * sum_w[g];
        s_miss += s * q_miss[g], m_miss += m * sum_miss[g];
      }
      const double determinant = ss * mm - sm * sm, before = scales.unit[b * scales.kPerBlock];
      scales.move_unit(b, determinant > 1e-6 * ss * mm ? (s_miss * mm - m_miss * sm) / determinant : s_miss / ss);
      // The second half makes up for the rounding of the first.
      const double moved = scales.unit[b * scales.kPerBlock] - before;
      if constexpr (WithMinimum) minimums.move_unit(b, (m_miss - sm * moved) / mm);
    }
  }
};

// Steps 1 and 3, for blocks that are one group of 32, with a scale and perhaps a minimum in halves of their own.
template <class Levels, bool WithMinimum>
struct BlockSearch {
  static constexpr int kBlocks = kBatch / 32;
  uint16_t scales[kBlocks], offsets[kBlocks];  // an offset is minus the minimum
  Byte codes[kBatch];

  TP_SHARED BlockSearch(const float* values, const float* importance, Levels levels, Trials trials) {
    float inverse[kBlocks], offset[kBlocks];
    TP_ROLLED for (int b = 0; b < kBlocks; b += kFloats) {
      Sample<32> sample;
      sample.load(values + b * 32, importance ? importance + b * 32 : nullptr);
      if constexpr (WithMinimum) {
        const Fit fit = fit_scale_and_minimum(sample, levels, trials);
        fit.scale.store_f16(scales + b);
        (all(0) - fit.minimum).store_f16(offsets + b);
        Floats::load_f16(offsets + b).store(offset + b);
      } else {
        fit_scale(sample, levels, trials).store_f16(scales + b);
      }
      reciprocal_or_zero(Floats::load_f16(scales + b)).store(inverse + b);
    }
    make_codes<32>(values, codes, [&](Floats x, int b) {
      return levels.code((WithMinimum ? x - all(offset[b]) : x) * all(inverse[b]));
    });
  }
};

}  // namespace
