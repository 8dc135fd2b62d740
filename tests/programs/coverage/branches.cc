// A comment "takes" lists a line's outcomes, in any order. Every other line has none.
// clang-format off
#include <cassert>
#include <cstdarg>
#include <string>
#include <vector>

struct Thrower {
    Thrower(int value = 0) : value(value) {}
    ~Thrower() {}
    virtual void raise() { throw 1L; }
    int value;
};
struct Second {
    virtual ~Second() {}
};
struct Both : Thrower, Second {};

static volatile long sink;
static Thrower global(3);

#define OUTSIDE(x) do { if (x < 2 || x > 7) sink = x; } while (0)
#define pick(x) switch (x) { case 1: sink = 1; break; case 50: sink = 2; break; default: sink = 3; }

static bool is_long(const std::string &text) { return text.size() > 1; }

static bool is_odd(int x) { return x & 1; }

template <class T> static T twice(T value)
{
    if (value > 2) // takes 14 6
        return value + value;
    return value;
}

static int sum(int count, ...)
{
    va_list values;
    va_start(values, count);
    int total = 0;
    while (count--) // takes 2 1
        total += va_arg(values, int);
    va_end(values);
    return total;
}

static std::string returned_in_place(int x)
{
    std::string text = "if (x) /* ? */";
    if (x == 1) // takes 1 9
        return text;
    text += R"x(" && )x";
    return text;
}

static void rest() {}

static void switches(int x)
{
    switch (x) { // takes 1 2 0 0 7
    case 1: sink = 1; break;
    case 2: case 3: sink = 2; break;
    case 100: break;
    case 200 ... 210: sink = 3;
    }
    switch (x) { // takes 1 1 1 2 1 1 3
    case 0: sink = 0;
    case 1: rest();
    case 2: sink = 2; break;
    case 3: case 8: sink = 3; break;
    case 4: break;
    case 5: sink = 5; break;
    default: sink = 0;
    }
    pick(x); // takes 1 0 9
}

static void conditions(int x, double real)
{
    OUTSIDE(x); // takes 2 8 2 6
    int i = 0;
    while (i < x && i < 3) // takes 30 4 24 6
        i++;
    do {
        i--;
    } while (i > 1); // takes 7 10
    for (i = 0; i < x && (i < 2 || i == 2); i++) // takes 30 4 17 13 7 6
        sink = i;
    if (x > 6 && is_long(std::string("abc"))) // takes 3 7 3 0
        sink = 2;
    if (x > 7 && is_odd(x)) // takes 2 8 1 1
        sink = 3;
    if (x < 4 // takes 4 6
        && x != 2) // takes 3 1
        sink = 4;
    if (real == 1.0) // takes 1 9
        sink = 1;
    assert(x < 100); // takes 0 10
    [&] { if (x) sink = 1; }(); // takes 9 1
}

static void made_by_the_compiler(Both *both, unsigned long size)
{
    Second *second = both;
    double real = size;
    size = real;
    Thrower *some = size ? new Thrower(2) : nullptr; // takes 9 1
    std::string text = size > 1 ? std::string("a") + "b" : "c"; // takes 8 2
    try {
        both->raise();
    } catch (int) {
        sink = 1;
    } catch (long) {
        if (size) // takes 9 1
            sink = 2;
    }
    delete some;
    static Thrower once(1);
    thread_local Thrower each(2);
    Thrower *many = new Thrower[size];
    delete[] many;
    Thrower few[3];
    sink = dynamic_cast<Both *>(second) != nullptr;
    for (int number : std::vector<int>{1, 2}) { // takes 20 10
        std::string scoped = "x";
        if (number == 1) // takes 10 10
            continue;
        sink = number;
    }
}

struct Inlined {
    __attribute__((always_inline)) ~Inlined() { rest(); }
};

namespace {
struct Local {
    __attribute__((always_inline)) ~Local() { sink = 0; }
};
}

template <class T> static int use(const T &) { return 1; }

static int drop(Thrower *one, Thrower *other = nullptr)
{
    delete one;
    delete other;
    return 1;
}

static void cleanups(int x)
{
    sink = x > 2 ? use(Inlined()) : 0; // takes 7 3
    sink = x > 3 ? use(Local()) : 0; // takes 6 4
    if (drop(new Thrower(x))) // takes 10 0
        sink = 1;
    sink = x > 5 ? drop(new Thrower(1), new Thrower(2)) : 0; // takes 4 6
    Inlined plain;
    if (x > 7) // takes 2 8
        plain.~Inlined();
    void *memory = x > 0 ? operator new(1) : nullptr; // takes 9 1
    if (x > 0 && memory) // takes 9 1 9 0
        operator delete(memory);
}

int main()
{
    Both both;
    for (int i = 0; i < 10; i++) { // takes 10 1
        switches(i);
        conditions(i, i);
        made_by_the_compiler(&both, i);
        cleanups(i);
        twice(i);
        twice(1.0 * i);
        returned_in_place(i);
    }
    return sum(2, 0, 0);
}
