/* Has the functions that mark Lua 5.2, which is not a known version. */
#include <stddef.h>

void *lua_newstate(void);
int lua_pcallk(void);

void *lua_newstate(void)
{
    return NULL;
}

int lua_pcallk(void)
{
    return 0;
}

int main(void)
{
    return lua_newstate() ? 1 : lua_pcallk();
}
