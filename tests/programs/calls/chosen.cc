// Functions to choose among by their names.
#include <stdexcept>
#include <unistd.h>

#include "calls.h"

namespace shop
{
template <class Key> struct Cache {
    KEEP int get(Key key)
    {
        return static_cast<int>(key);
    }
    KEEP int operator[](int index)
    {
        return index;
    }
};
KEEP int add(int a, int b)
{
    return a + b;
}
KEEP int add(int a)
{
    return a;
}
KEEP void parse()
{
    throw std::runtime_error("bad");
}
} // namespace shop

extern "C" {
KEEP void leaf()
{
    sink++;
}
KEEP void middle()
{
    leaf();
    leaf();
    NO_TAIL_CALL();
}
KEEP void outer()
{
    middle();
    NO_TAIL_CALL();
}
KEEP void outer_ping()
{
    sink++;
}
KEEP void nap()
{
    usleep(100000);
    NO_TAIL_CALL();
}
KEEP void jumps()
{
    nap();
}
}

int main()
{
    shop::Cache<long> cache;
    sink = cache.get(1) + cache[2] + shop::add(1, 2) + shop::add(3);
    outer();
    outer_ping();
    jumps();
    try {
        shop::parse();
    } catch (const std::exception &) {
    }
}
