// Loses a locale. The blocks behind it have the stacks of those that the runtime keeps until exit.
#include <locale>

#include "../../acceptance/leaks/scrub.h"

static void *volatile locale;

static void lose()
{
    locale = new std::locale("C.UTF-8");
    locale = nullptr;
}

int main()
{
    lose();
    scrub();
}
