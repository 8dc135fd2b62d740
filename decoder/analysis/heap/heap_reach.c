#include "decoder/analysis/heap/heap_reach.h"

static void clear_site(void *site)
{
    g_clear_pointer(&((struct site_reach *)site)->steps, g_array_unref);
}

struct heap_reach *heap_reach_new(void)
{
    struct heap_reach *reach = g_new0(struct heap_reach, 1);
    reach->sites = g_array_new(false, true, sizeof(struct site_reach));
    g_array_set_clear_func(reach->sites, clear_site);
    reach->shares = g_array_new(false, false, sizeof(struct indirect_share));
    return reach;
}

void heap_reach_free(struct heap_reach *reach)
{
    if (!reach)
        return;
    g_array_unref(reach->sites);
    g_array_unref(reach->shares);
    g_clear_pointer(&reach->releases, g_array_unref);
    g_free(reach);
}

struct site_reach *heap_reach_site(const struct heap_reach *reach, uint32_t site)
{
    if (site >= reach->sites->len)
        g_array_set_size(reach->sites, site + 1);
    return &g_array_index(reach->sites, struct site_reach, site);
}
