/* Allocates at many depths: through recursion, tail calls and exceptions. */
#include <map>
#include <stdexcept>
#include <string>

#include "common.h"

static KEEP void *allocate(size_t size)
{
    return malloc(size);
}

static KEEP std::string describe(int depth)
{
    if (depth == 7)
        throw std::range_error("a message that is too long for a short string");
    free(allocate(depth + 1));
    return depth > 0 ? describe(depth - 1) + " and one more" : "nothing";
}

int main()
{
    std::map<int, std::string> texts;
    for (int i = 0; i < 10; i++) {
        try {
            texts[i] = describe(i);
        } catch (const std::exception &error) {
            texts[i] = error.what();
        }
    }
    puts(texts[6].c_str());
    return 0;
}
