// Lines on which compilers file their own jumps and clean-up code. A marker says whether the line may show as
// run
// ("ran") or as not run ("idle"); it may also have no count. "is N" must be exact.
#include <stdexcept>
#include <string>

volatile int sink;

static void second_handler()
{
    try {
        throw 1.5;
    } catch (int) {    // idle
        sink = 1;      // is 0
    } catch (double) { // ran
        sink = 2;      // is 1
    } catch (...) {    // idle
        sink = 3;      // is 0
    }
}

static void first_handler()
{
    try {
        throw std::runtime_error("first");
    } catch (const std::exception &) { // ran
        sink = 1;                      // is 1
    } catch (int) {                    // idle
        sink = 2;                      // is 0
    }
}

static bool may_throw(int n)
{
    if (n < 0)
        throw n;
    return false;
}

static void nothing_thrown(int n)
{
    try {
        if (may_throw(n))
            sink = 1; // is 0
    }                 // ran
    catch (...)       // idle
    {
        sink = 2; // is 0
    }
} // is 1

static std::string returned_in_place(int n)
{
    std::string text;
    text.append(n, 'x');
    return text; // ran
} // ran

static void leaves_by_break(int n)
{
    switch (n) {
    case 1: {
        int copy = n;
        sink = copy; // is 3
        break;
    }
    default:
        sink = 9; // is 1
    }
} // is 4

static void loop_never_repeats(int n)
{
    for (;;) { // ran
        if (n > 0)
            break;
        n++; // is 0
    }        // ran
}

static void only_else(int n)
{
    if (n < 0) {
        sink = 1; // is 0
    } else {      // ran
        sink = 2; // is 1
    }
    if (n > 0) {
        sink = 3; // is 1
    } else {      // idle
        sink = 4; // is 0
    }
}

static void jumps_to_label(int n)
{
    if (n > 0)
        goto slow;
    if (sink)
        return; // is 0
slow:           // ran
    sink = 5;   // is 1
}

void never_called()
{
    sink = 6; // is 0
} // is 0

int main(int count, char **)
{
    second_handler();
    first_handler();
    nothing_thrown(count);
    returned_in_place(count);
    for (int i = 0; i < 4; i++)
        leaves_by_break(i < 3);
    loop_never_repeats(count);
    only_else(count);
    jumps_to_label(count);
}
