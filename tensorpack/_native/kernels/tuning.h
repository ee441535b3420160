// How kinds of CPU differ in what is fastest. A tuning never changes a result, so any CPU can test every row.
#pragma once

struct tp_tuning {
  const char* name;
  // Lines come late from the last cache, above all for stores, unless they are asked for early.
  bool slow_last_cache;
  // Lines are fetched in pairs, which does not suit a walk that comes back for the second much later.
  bool fetches_line_pairs;
  // Otherwise the second is best: that hides memory's delay, and costs little if the lines are in the last.
  bool prefetches_to_first_cache;
  // The hardware fails to follow masked loads. From memory they then take up to four times as long.
  bool masks_hide_streams;
  // Whole vectors shuffle as fast as halves, so bands take what no more special transpose does, and crowded targets.
  bool bands_win;
  // Bands are ahead of the special transposes for planes that start within lines.
  bool bands_win_ragged_planes;
  // Huge, wide pixels of small elements go faster through scratch: into any long planes, or into ragged ones.
  bool scratch_wins_long_planes, scratch_wins_ragged_planes;
  // Within the caches, AVX2 splits pixels of bytes as fast as AVX-512.
  bool halves_split_bytes;
};

// "generic" was timed on Zen 3 and Zen 4, and serves every CPU without a row of its own.
constexpr tp_tuning tp_tunings[] = {
    //          slow   pairs  first  masks  bands  ragged scratch:long, ragged  halves
    {"generic", false, false, false, false, false, false, false,        false,  false},
    {"zen5",    false, false, true,  true,  true,  false, true,         false,  false},
    {"intel",   true,  true,  true,  false, false, true,  false,        true,   true},
};
enum { TP_TUNINGS = sizeof tp_tunings / sizeof *tp_tunings };

// The row in use. The registry sets it.
inline tp_tuning tp_tuned = tp_tunings[0];
