// Exceptions leave library calls: 10 from a comparator through qsort, and 10 from inside libstdc++. The
// library of libcalls_plugin.c is called 7 times, and its function that ends in a tail call once.
#include <stdexcept>

#include "calls/calls.h"

extern "C" int plugin_count(), plugin_sleep();

extern "C" KEEP int throws(const void *, const void *)
{
    throw 1;
}

extern "C" KEEP void after_catch()
{
    sink = 1;
}

int main()
{
    int numbers[] = {2, 1};
    for (int i = 0; i < 20; i++) {
        try {
            if (i % 2)
                qsort(numbers, 2, sizeof *numbers, throws);
            else
                std::__throw_out_of_range("thrown by the library");
        } catch (...) {
            after_catch();
        }
    }
    for (int i = 0; i < 7; i++)
        sink = plugin_count();
    return plugin_sleep() != 0;
}
