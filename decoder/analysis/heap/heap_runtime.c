#include "decoder/analysis/heap/heap_runtime.h"

#include <fnmatch.h>

#include "decoder/base/text.h"
#include "recorder/base/system_path.h"

static const char *const runtime_modules[] = {
    "libc.so*",
    "libc-2.*",
    "libm.so*",
    "libdl.so*",
    "libpthread.so*",
    "librt.so*",
    "libresolv.so*",
    "libnss_*",
    "libgcc_s.so*",
    "libstdc++.so*",
    "libc++.so*",
    "libc++abi.so*",
    "libstd-*.so",
    "libjemalloc.so*",
    "libmimalloc*",
    "libtcmalloc*",
    NULL,
};

static const char *const standard_sources[] = {
    "/usr/include/*",           "*/include/c++/*",       "/rustc/*",
    "*/rustlib/src/*",          "*/library/alloc/src/*", "*/library/core/src/*",
    "*/library/std/src/*",      "/rust/deps/*",          "/usr/src/rustc-*",
    "*/hashbrown-[0-9]*/src/*", "*/vendor/hashbrown/*",  NULL};

static const char *const standard_functions[] = {
    "std::*",     "__gnu_cxx::*", "__cxa_*", "operator new*", "alloc::*", "core::*", "hashbrown::*",
    "<alloc::*",  "<core::*",     "<std::*", "<hashbrown::*", "__rust_*", "__rdl_*", "__rg_*",
    "__rustc::*", NULL,
};

/* Some of these allocate once however often they are called. The others allocate for each call, stream or
 * library, so that a program can leak through them: their allowance is what a start-up needs. */
static const struct {
    const char *glob;
    unsigned blocks;
} keeping_functions[] = {
    {"*setlocale", RUNTIME_ONCE},
    {"*tzset*", RUNTIME_ONCE},
    {"__tz*", RUNTIME_ONCE},
    {"*localtime*", RUNTIME_ONCE},
    {"*gmtime*", RUNTIME_ONCE},
    {"*mktime", RUNTIME_ONCE},
    {"*nss_*", RUNTIME_ONCE},
    {"*getpw???", RUNTIME_ONCE},
    {"*getgr???", RUNTIME_ONCE},
    {"*getpw???_r*", RUNTIME_ONCE},
    {"*getgr???_r*", RUNTIME_ONCE},
    {"*gconv_*_conf", RUNTIME_ONCE},
    {"*gettext", RUNTIME_ONCE},
    {"*textdomain*", RUNTIME_ONCE},
    {"std::ios_base::sync_with_stdio*", RUNTIME_ONCE},
    {"std::ios_base::Init::*", RUNTIME_ONCE},
    {"std::io::stdio::std*", RUNTIME_ONCE},
    {"std::rt::init*", RUNTIME_ONCE},
    {"*_IO_*doalloc*", 3},
    {"*gconv*", 32},
    {"*_nl_*", 256},
    {"*atexit*", 256},
    {"*exitfn", 256},
    {"*register_atfork", 256},
    {"*dlerror*", 256},
    {"*setenv", 128},
    {"*putenv", 128},
    {"*add_to_environ", 128},
    {"*resolv_conf*", 256},
    {"*pthread_setspecific*", 256},
    {"std::locale::*", 64},
    {"std::sys::*stack_overflow*", 256},
};

static bool matches_any(const char *const *globs, const char *text)
{
    for (; text && *globs; globs++)
        if (fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

bool runtime_is_loader(const char *module)
{
    return module && g_str_has_prefix(text_base_name(module), "ld-linux");
}

bool runtime_is_module(const char *module)
{
    return module && (runtime_is_loader(module) || matches_any(runtime_modules, text_base_name(module)));
}

bool runtime_is_system_module(const char *module)
{
    return module && system_path_holds(module);
}

bool runtime_is_system_library(const char *module)
{
    return runtime_is_system_module(module) && strstr(text_base_name(module), ".so");
}

bool runtime_is_standard(struct symbols *symbols, const struct frame *frame)
{
    if (frame->kind != LOCATION_NATIVE)
        return false;
    if (runtime_is_module(frame->module) || matches_any(standard_sources, frame->file))
        return true;
    /* With a source file elsewhere, it is the program's own: a specialisation, or its own namespace `core`.
     */
    const char *name = symbols_short_name(symbols, frame->function);
    if (frame->file)
        return g_str_has_prefix(name, "operator new") || g_str_has_prefix(name, "__rust") ||
               g_str_has_prefix(name, "__rg_");
    return matches_any(standard_functions, name) || matches_any(standard_functions, frame->function);
}

unsigned runtime_allowance(const char *function)
{
    for (size_t index = 0; index < G_N_ELEMENTS(keeping_functions); index++)
        if (fnmatch(keeping_functions[index].glob, function, 0) == 0)
            return keeping_functions[index].blocks;
    return 0;
}

bool runtime_makes_handle(const char *function)
{
    return strcmp(function, "__gconv_open") == 0;
}
