/* The widest vectors that are passed in registers. */
#include <immintrin.h>

typedef __m256 wide_vector;
enum { WIDE_LANES = 8 };
#define WIDE_COUNTING 1, 2, 3, 4, 5, 6, 7, 8
#define WIDE __attribute__((target("avx")))
#define has_wide_vectors() __builtin_cpu_supports("avx")
