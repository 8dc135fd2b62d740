/* The C++ runtime's operator new. Every form of it ends in malloc or aligned_alloc, and is recorded there,
 * with the operators left out of the stack; exceptions and the new-handler stay the runtime's business.
 * Only a size that the runtime would round up is served here, so that the record has what was asked for. */
#include <stdlib.h>
#include <string.h>

#include "preload/base/allocation_hook.h"
#include "preload/hooks/table/hook.h"
#include "recorder/base/prefix.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

static const struct loaded_module *runtime;

/* Alignment 0 is malloc's. The calls go to the process's allocator, whichever that is. */
static ALLOCATION_HOOK void *allocate_rounded(struct caller caller, size_t size, size_t alignment)
{
    void *block = alignment ? aligned_alloc(alignment, round_up(size + !size, alignment)) : malloc(1);
    heap_allocated(caller, block, size);
    return block;
}

void *hook_new(size_t size)
{
    void *block = unlikely(!size) ? allocate_rounded(CALLER(), 0, 0) : NULL;
    return block ? block : ORIGINAL(hook_new)(size);
}

void *hook_aligned_new(size_t size, size_t alignment)
{
    bool is_valid = alignment && !(alignment & (alignment - 1)) && size < SIZE_MAX - alignment;
    bool is_rounded = is_valid && (!size || size % alignment || alignment < sizeof(void *));
    void *block = NULL;
    if (is_rounded)
        block = allocate_rounded(CALLER(), size, alignment < sizeof(void *) ? sizeof(void *) : alignment);
    return block ? block : ORIGINAL(hook_aligned_new)(size, alignment);
}

static bool is_runtime(const struct loaded_module *module)
{
    const char *slash = strrchr(module->path, '/'), *name = slash ? slash + 1 : module->path;
    return starts_with(name, "libstdc++.so") || starts_with(name, "libc++.so") ||
           starts_with(name, "libc++abi.so");
}

static void mark_forwarder(const struct loaded_module *module, const char *name)
{
    size_t size;
    uintptr_t start = (uintptr_t)lookup_address(module->map, name, &size);
    if (start)
        frames_set_role(start, start + size, CODE_FORWARDER);
}

static void rebind_runtime(const struct loaded_module *module)
{
    struct rebinding rebindings[HOOK_GROUP_MAX_SIZE];
    size_t count = hook_group_prepare(HOOKS_OF_OPERATOR_NEW, module, rebindings);
    if (!count)
        return;
    runtime = module;
    if (!rebind(module, rebindings, count))
        problem_note(false, "sizes given to the aligned operator new of %s may be rounded up", module->path);
}

static void meet_runtime(struct loaded_module *module)
{
    if (recording_of(RECORDED_HEAP) == RECORDING_OFF || !is_runtime(module))
        return;
#define MARK_FORWARDER(name, ...) mark_forwarder(module, #name);
    OPERATOR_NEW(MARK_FORWARDER, _Znwm)
    OPERATOR_NEW(MARK_FORWARDER, _Znam)
    if (!runtime)
        rebind_runtime(module);
}

static void forget_runtime(struct loaded_module *module)
{
    if (module == runtime)
        runtime = NULL;
}

const struct observer cxx_observer = {.module_loaded = meet_runtime, .module_unloaded = forget_runtime};
