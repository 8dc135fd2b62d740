// Allocations under names that must be demangled or qualified.
#include <cstdlib>

void *volatile kept;

namespace shop
{
template <typename Item> struct Basket {
    __attribute__((noinline)) void add(Item count)
    {
        kept = std::malloc(4321 * count);
    }
};

static inline __attribute__((always_inline)) void fill(int count)
{
    Basket<int>().add(count);
    __asm__ volatile("" ::: "memory");
}
} // namespace shop

int main(int count, char **)
{
    shop::fill(count);
    return 0;
}
