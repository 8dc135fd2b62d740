/* rewriter.h where there are probes, but no copies of code. */
#include "preload/rewrite/rewriter.h"

#include "preload/rewrite/aarch64/probe_stubs.h"
#include "preload/rewrite/aarch64/probes.h"
#include "preload/rewrite/installed/synthetic_fde.h"
#include "preload/rewrite/selection/unseen_modules.h"

bool rewriter_has_copies(void)
{
    return probed_modules_first();
}

bool rewriter_has_rewritten(uintptr_t address)
{
    return probes_hold(address);
}

struct original_address rewriter_find_original(uintptr_t address)
{
    struct original_address original = {0};
    probed_stub_find_original(address, &original);
    return original;
}

const void *rewriter_unwind_table(struct original_address address)
{
    return synthetic_fde_table(address);
}

void rewriter_before_protect(uintptr_t address, size_t size, int protection)
{
    if (address % os_page_size() == 0)
        probes_give_back(address, round_up(address + size, os_page_size()), protection);
}

void rewriter_before_write(uintptr_t address, size_t size)
{
    probes_give_back(address, address + size, -1);
}

/* These three are about a descriptor, and probes have none here. */
void rewriter_before_thread(void)
{
}

void rewriter_vacate(int descriptor)
{
    (void)descriptor;
}

void rewriter_before_filter(void)
{
}

bool rewriter_can_go_on(void)
{
    return probes_are_allowed();
}

void rewriter_before_ban(void)
{
    probes_remove_all(REFUSAL_NO_EXECUTABLE_MEMORY);
}

void rewriter_before_unload(void)
{
    unseen_modules_name(RECORDED_HITS);
}
