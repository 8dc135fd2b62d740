/* Embeds whichever Lua it is built against. Usage: host SCENARIO SCRIPT. Built as a plugin, its main is
 * called by loader.c. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { THREAD_COUNT = 4, FIBER_STACK_SIZE = 256 << 10, HEADER_SIZE = 16 };

static const char *script;
static void *volatile kept;

static __attribute__((noinline)) void keep_native_block(void)
{
    kept = malloc(7001); /* native block */
}

static int allocate(lua_State *state)
{
    keep_native_block();          /* calls the helper */
    lua_newuserdata(state, 9001); /* userdata */
    return 1;
}

static int call_back(lua_State *state)
{
    lua_call(state, 0, 0); /* calls back */
    return 0;
}

static int read_field(lua_State *state)
{
    lua_getfield(state, 1, "missing"); /* reads a field */
    return 1;
}

static int resume(lua_State *thread, lua_State *from)
{
#if LUA_VERSION_NUM >= 504
    int result_count;
    return lua_resume(thread, from, 0, &result_count);
#elif LUA_VERSION_NUM == 503
    return lua_resume(thread, from, 0);
#else
    (void)from;
    return lua_resume(thread, 0);
#endif
}

static int run_coroutine(lua_State *state)
{
    lua_State *thread = lua_newthread(state);
    lua_pushvalue(state, 1);
    lua_xmove(state, thread, 1);
    while (resume(thread, state) == LUA_YIELD) /* resumes */
        lua_settop(thread, 0);
    return 0;
}

static ucontext_t scheduler, fibers[2];
static int running_fiber = -1;

static int pause_fiber(lua_State *state)
{
    (void)state;
    if (running_fiber >= 0)
        swapcontext(&fibers[running_fiber], &scheduler);
    return 0;
}

static int close_and_exit(lua_State *state)
{
    lua_close(state);
    keep_native_block();
    exit(0);
}

static lua_State *prepare(lua_State *state)
{
    lua_register(state, "allocate", allocate);
    lua_register(state, "call_back", call_back);
    lua_register(state, "read_field", read_field);
    lua_register(state, "run_coroutine", run_coroutine);
    lua_register(state, "pause_fiber", pause_fiber);
    lua_register(state, "close_and_exit", close_and_exit);
    return state;
}

static lua_State *with_libraries(lua_State *state)
{
    luaL_openlibs(state);
    return prepare(state);
}

static void run_script(lua_State *state)
{
    if (luaL_loadfile(state, script) || lua_pcall(state, 0, 0, 0)) { /* runs the script */
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
        exit(1);
    }
}

static void *run_in_new_state(void *unused)
{
    lua_State *state = with_libraries(luaL_newstate());
    run_script(state);
    lua_close(state);
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, run_in_new_state, NULL);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}

static int finished_fibers;

static void run_fiber(void)
{
    run_in_new_state(NULL);
    finished_fibers++;
}

static void run_fibers(void)
{
    static char stacks[2][FIBER_STACK_SIZE];
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = FIBER_STACK_SIZE};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], run_fiber, 0);
    }
    while (finished_fibers < 2) {
        running_fiber = (running_fiber + 1) % 2;
        swapcontext(&scheduler, &fibers[running_fiber]);
    }
}

/* Its blocks do not start where malloc's do. */
static void *allocate_with_header(void *data, void *old, size_t old_size, size_t size)
{
    (void)old_size;
    ++*(long *)data;
    char *block = old ? (char *)old - HEADER_SIZE : NULL;
    if (size == 0) {
        free(block);
        return NULL;
    }
    block = realloc(block, size + HEADER_SIZE);
    return block ? block + HEADER_SIZE : NULL;
}

static void run_with_own_allocator(void)
{
    long calls = 0;
    void *data;
    lua_State *state = with_libraries(lua_newstate(allocate_with_header, &calls));
    lua_Alloc allocator = lua_getallocf(state, &data);
    printf("own function %d, own data %d\n", allocator == allocate_with_header, data == &calls);
    lua_setallocf(state, allocator, data);
    run_script(state);
    lua_close(state);
}

static long mapped_pages(void)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        exit(1);
    fclose(file);
    return strtol(text, NULL, 10);
}

/* A state has at least 32 pages of its own under LuaJIT. */
static void open_and_close(void)
{
    lua_close(luaL_newstate());
    long before = mapped_pages();
    for (int i = 0; i < 1000; i++)
        lua_close(luaL_newstate());
    printf("memory returned %d\n", mapped_pages() - before < 8000);
}

int main(int count, char **arguments)
{
    const char *scenario = arguments[count - 2];
    script = arguments[count - 1];
    if (strcmp(scenario, "libraries") == 0)
        run_in_new_state(NULL);
    else if (strcmp(scenario, "bare") == 0)
        run_script(prepare(luaL_newstate()));
    else if (strcmp(scenario, "threads") == 0)
        run_threads();
    else if (strcmp(scenario, "fibers") == 0)
        run_fibers();
    else if (strcmp(scenario, "allocator") == 0)
        run_with_own_allocator();
    else
        open_and_close();
    return 0;
}
