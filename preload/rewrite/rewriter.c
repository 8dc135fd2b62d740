#include "preload/rewrite/rewriter.h"

#include "preload/rewrite/give_back/give_back.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/hits/memory_file.h"
#include "preload/rewrite/installed/copies.h"
#include "preload/rewrite/installed/synthetic_fde.h"
#include "preload/rewrite/rewrite_module.h"

bool rewriter_has_copies(void)
{
    return copies_exist();
}

bool rewriter_has_rewritten(uintptr_t address)
{
    return copies_hold_original(address) || hits_hold(address);
}

struct original_address rewriter_find_original(uintptr_t address)
{
    struct original_address original = {0};
    copies_find_original(address, &original);
    hits_find_original(address, &original);
    return original;
}

const void *rewriter_unwind_table(struct original_address address)
{
    return synthetic_fde_table(address);
}

void rewriter_before_protect(uintptr_t address, size_t size, int protection)
{
    give_back_before_protect(address, size, protection);
    hits_before_protect(address, size, protection);
}

void rewriter_before_write(uintptr_t address, size_t size)
{
    give_back_range(address, size, REFUSAL_PATCHED);
    hits_before_write(address, size);
}

void rewriter_before_thread(void)
{
    memory_file_note_thread();
}

void rewriter_vacate(int descriptor)
{
    memory_file_vacate(descriptor);
}

void rewriter_before_filter(void)
{
    hits_before_filter();
}

bool rewriter_can_go_on(void)
{
    return hits_are_allowed();
}

void rewriter_before_ban(void)
{
    hits_remove_all(REFUSAL_NO_EXECUTABLE_MEMORY);
}

void rewriter_before_unload(void)
{
    rewrite_name_unseen();
}
