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

static const char *const keeping_functions[] = {
    "*_IO_*doalloc*",
    "*setlocale",
    "*tzset*",
    "__tz*",
    "*localtime*",
    "*gmtime*",
    "*mktime",
    "*nss_*",
    "*getpw???",
    "*getgr???",
    "*getpw???_r*",
    "*getgr???_r*",
    "*gconv*",
    "*_nl_*",
    "*gettext",
    "*textdomain*",
    "*atexit*",
    "*exitfn",
    "*register_atfork",
    "*dlerror*",
    "*setenv",
    "*putenv",
    "*add_to_environ",
    "*resolv_conf*",
    "*pthread_setspecific*",
    "std::ios_base::sync_with_stdio*",
    "std::ios_base::Init::*",
    "std::locale::*",
    "std::io::stdio::std*",
    "std::rt::init*",
    "std::sys::*stack_overflow*",
    NULL,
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

bool runtime_keeps_blocks(const char *function)
{
    return matches_any(keeping_functions, function);
}
