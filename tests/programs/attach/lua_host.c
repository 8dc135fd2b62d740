/* Prints 0, and then answers each order on its input with a number. It is in no Lua between orders. */
#include <dlfcn.h>
#include <lauxlib.h>
#include <stdio.h>
#include <string.h>

static const char script[] = "local t\n"
                             "for i = 1, 1000 do t = {} end";

static int has_own_allocator(lua_State *lua)
{
    Dl_info found;
    return dladdr((void *)lua_getallocf(lua, NULL), &found) && !strstr(found.dli_fname, "libtrace.so");
}

int main(void)
{
    lua_State *lua = NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    for (char order[32]; fgets(order, sizeof order, stdin);) {
        int answer = 0;
        if (strcmp(order, "open\n") == 0)
            lua = luaL_newstate();
        else if (strcmp(order, "close\n") == 0)
            lua_close(lua);
        else if (strcmp(order, "run\n") == 0)
            answer = luaL_loadbuffer(lua, script, strlen(script), "=chunk") || lua_pcall(lua, 0, 0, 0);
        else if (strcmp(order, "allocator\n") == 0)
            answer = has_own_allocator(lua);
        printf("%d\n", answer);
    }
}
