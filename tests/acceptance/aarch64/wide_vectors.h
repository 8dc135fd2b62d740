/* The widest vectors that are passed in registers. */
#include <arm_neon.h>

typedef float32x4_t wide_vector;
enum { WIDE_LANES = 4 };
#define WIDE_COUNTING 1, 2, 3, 4
#define WIDE
#define has_wide_vectors() 1
