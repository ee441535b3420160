#include "vec/vec.h"

#include "resample/offered.h"
