#include "decoder/report/html/page_contents.h"

static void scope_free(void *pointer)
{
    struct page_scope *scope = pointer;
    for (guint index = 0; index < scope->slowest->len; index++)
        call_slowest_free(g_array_index(scope->slowest, struct page_slowest, index).result);
    g_array_unref(scope->slowest);
    call_waits_free(scope->waits);
    profiles_deinit(&scope->profiles);
    problems_deinit(&scope->problems);
    problems_deinit(&scope->slow_problems);
    g_free(scope);
}

struct page_scope *page_contents_add_scope(struct page_contents *contents, struct scope_choice choice)
{
    struct page_scope *scope = g_new(struct page_scope, 1);
    *scope = (struct page_scope){choice, .slowest = g_array_new(false, false, sizeof(struct page_slowest))};
    problems_init(&scope->problems);
    problems_init(&scope->slow_problems);
    if (!contents->scopes)
        contents->scopes = g_ptr_array_new_with_free_func(scope_free);
    g_ptr_array_add(contents->scopes, scope);
    return scope;
}

void page_contents_deinit(struct page_contents *contents)
{
    for (enum comparison_kind kind = 0; kind < COMPARISON_KIND_COUNT; kind++)
        comparison_free(contents->comparisons[kind]);
    if (contents->baseline)
        profiles_deinit(contents->baseline);
    g_free(contents->baseline);
    heap_profile_free(contents->by_process);
    g_clear_pointer(&contents->ranked_processes, g_array_unref);
    g_clear_pointer(&contents->scopes, g_ptr_array_unref);
}
