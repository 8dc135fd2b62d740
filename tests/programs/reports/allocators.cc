// Loses one block by each allocator, each of a size with one bit set. With -DVENDOR, it is the library.
#include <cstdlib>
#include <cstring>

extern "C" void vendor_start();
static void *volatile kept;

#ifdef VENDOR
void vendor_start()
{
    kept = std::malloc(1);
}
#else
namespace shop
{
template <typename Item> struct Shelf {
    __attribute__((noinline)) static void stock(int count)
    {
        kept = new Item[count];
    }
};
} // namespace shop

int main()
{
    vendor_start();
    kept = std::calloc(1, 2);
    kept = new int;
    const char *volatile text = "1234567";
    kept = strdup(text);
    kept = std::realloc(std::malloc(1), 16);
    shop::Shelf<char>::stock(32);
    kept = aligned_alloc(64, 64);
    void *(*volatile allocate)(size_t) = valloc;
    kept = allocate(128);
    kept = nullptr;
}
#endif
