#include "recorder/modules/modules.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "recorder/base/varint.h"
#include "recorder/elf/dynamic.h"
#include "recorder/format/stack_records.h"
#include "recorder/modules/module_identity.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"

static struct loaded_module *_Atomic modules;
static _Atomic uint32_t last_id;
static _Atomic unsigned long long announced_loads;

struct loaded_module *modules_first(void)
{
    return modules;
}

static struct loaded_module *find_by_map(struct loaded_module *first, const void *map)
{
    while (first && first->map != map)
        first = first->next;
    return first;
}

static void discard(struct loaded_module *module)
{
    if (module->file != module->path)
        memory_free((void *)module->file, strlen(module->file) + 1);
    if (module->path)
        memory_free((void *)module->path, strlen(module->path) + 1);
    memory_free(module, sizeof *module);
}

static bool is_same_build(const struct loaded_module *a, const struct loaded_module *b)
{
    return a->build_id_size && a->build_id_size == b->build_id_size &&
           memcmp(a->build_id, b->build_id, a->build_id_size) == 0 && strcmp(a->path, b->path) == 0;
}

/* Keeps memory and definitions bounded when a plugin is loaded again and again. */
static struct loaded_module *revive(const struct loaded_module *module)
{
    for (struct loaded_module *old = modules; old; old = old->next) {
        if (old->map || !is_same_build(old, module))
            continue;
        old->start = module->start;
        old->end = module->end;
        old->bias = module->bias;
        old->segments = module->segments;
        old->dynamic = module->dynamic;
        old->unwind_index = module->unwind_index;
        old->is_announced = false;
        old->map = module->map;
        return old;
    }
    return NULL;
}

/* Returns the module that another thread added first, if one did. */
static struct loaded_module *add(struct loaded_module *module)
{
    struct loaded_module *rival;
    module->next = modules;
    while (!(rival = find_by_map(module->next, module->map)))
        if (atomic_compare_exchange_strong(&modules, &module->next, module))
            return module;
    return rival;
}

static struct loaded_module *create(const struct dl_find_object *object, bool may_revive)
{
    struct loaded_module *module = memory_allocate(sizeof *module);
    if (!module || !module_identify(module, object)) {
        memory_free(module, sizeof *module);
        output_fail(-ENOMEM);
        return NULL;
    }
    module->map = object->dlfo_link_map;
    struct loaded_module *kept = may_revive ? revive(module) : NULL;
    kept = kept ? kept : add(module);
    if (kept != module)
        discard(module);
    return kept;
}

static void unload(struct loaded_module *module)
{
    if (!atomic_exchange(&module->map, NULL))
        return;
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    module->was_unloaded = true;
    OBSERVERS_CALL(module_unloaded, module);
    os_restore_signals(signals);
    errno = saved_errno;
}

static struct loaded_module *find(uintptr_t address, bool may_revive)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0 || !object.dlfo_link_map)
        return NULL;
    struct loaded_module *module = find_by_map(modules, object.dlfo_link_map);
    if (module && module->dynamic != object.dlfo_link_map->l_ld) {
        unload(module);
        module = NULL;
    }
    module = module ? module : create(&object, may_revive);
    return module && address - module->start < module->end - module->start ? module : NULL;
}

struct loaded_module *modules_find(uintptr_t address)
{
    return find(address, false);
}

static bool define(struct loaded_module *module, uint32_t id)
{
    uint8_t tail[MODULE_BUILD_ID_MAX + 2 * VARINT_MAX_SIZE];
    size_t path_size = strlen(module->file), head_capacity = path_size + 2 * VARINT_MAX_SIZE;
    uint8_t *head = memory_allocate(head_capacity);
    if (!head) {
        output_fail(-ENOMEM);
        return false;
    }
    if (!module->build_id_size && !module->content_hash && module->map)
        module->content_hash = module_hash_contents(module);
    uint8_t *head_end = put_string(put_varint(head, id), module->file, path_size);
    uint8_t *tail_end =
        put_varint(put_string(tail, module->build_id, module->build_id_size), module->content_hash);
    bool written = definitions_write_extended(EXTENDED_MODULE, head, (size_t)(head_end - head), tail,
                                              (size_t)(tail_end - tail));
    memory_free(head, head_capacity);
    return written;
}

uint32_t module_id(struct loaded_module *module)
{
    uint32_t known = module->id;
    if (known)
        return known;
    uint32_t id = ++last_id;
    if (!define(module, id))
        return 0;
    return atomic_compare_exchange_strong(&module->id, &known, id) ? id : known;
}

struct new_modules {
    struct loaded_module *first, **last;
    unsigned long long loads;
    bool are_all_found;
};

static struct loaded_module *find_listed(const struct dl_phdr_info *info)
{
    unsigned first = 0;
    while (first < info->dlpi_phnum && info->dlpi_phdr[first].p_type != PT_LOAD)
        first++;
    return first < info->dlpi_phnum ? find(info->dlpi_addr + info->dlpi_phdr[first].p_vaddr, true) : NULL;
}

static int gather_new(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct new_modules *gathered = context;
    gathered->loads = info->dlpi_adds;
    if (gathered->loads == announced_loads)
        return 1;
    struct loaded_module *module = find_listed(info);
    gathered->are_all_found &= module != NULL;
    if (module && !atomic_exchange(&module->is_announced, true)) {
        module->next_new = NULL;
        module->tls_id = info->dlpi_tls_modid;
        *gathered->last = module;
        gathered->last = &module->next_new;
    }
    return 0;
}

/* A module with an _init would have been announced from there, had it run. What follows such a module in the
 * loader's list came with it. */
static void tell_observers(struct loaded_module *first, bool initialising)
{
    uint64_t signals = os_block_signals();
    bool is_fresh = false, is_first_batch = first->is_executable;
    for (struct loaded_module *module = first; module; module = module->next_new) {
        is_fresh = is_fresh || (initialising && dynamic_of_module(module).has_init);
        module->is_fresh = is_fresh;
        module->is_plugin = !is_first_batch;
        /* Before an observer changes anything that the hash covers. Lines need it only of the modules that
         * are measured, which module_id hashes: a compiler's library would take longer than the compiler. */
        if (!module->build_id_size && !module->content_hash &&
            image_settings.recorded & ~(RECORDED_COVERAGE | RECORDED_HITS))
            module->content_hash = module_hash_contents(module);
        OBSERVERS_CALL(module_loaded, module);
    }
    os_restore_signals(signals);
}

/* Observers take long, and run after the loader's list is let go. */
void modules_announce(bool initialising)
{
    int saved_errno = errno;
    struct new_modules gathered = {.last = &gathered.first, .are_all_found = true};
    dl_iterate_phdr(gather_new, &gathered);
    if (gathered.are_all_found)
        announced_loads = gathered.loads;
    if (gathered.first)
        tell_observers(gathered.first, initialising);
    errno = saved_errno;
}

static int visit_if_unannounced(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    if (info->dlpi_adds == announced_loads)
        return 1;
    const struct loaded_module *module = find_listed(info);
    if (module && !module->is_announced)
        (*(module_visitor **)context)(module);
    return 0;
}

void modules_visit_unannounced(module_visitor *visit)
{
    dl_iterate_phdr(visit_if_unannounced, (void *)&visit);
}

void modules_note_loader_free(const void *block)
{
    struct loaded_module *module = block ? find_by_map(modules, block) : NULL;
    if (module)
        unload(module);
}

void modules_sweep(void)
{
    for (struct loaded_module *module = modules; module; module = module->next) {
        struct dl_find_object object;
        const struct link_map *map = module->map;
        if (map && module->dynamic &&
            (_dl_find_object((void *)module->dynamic, &object) != 0 || object.dlfo_link_map != map))
            unload(module);
    }
}

/* Another module may have been given the same link_map and the same addresses. */
static bool is_replaced(const struct loaded_module *module)
{
    struct dl_find_object object;
    struct loaded_module *present = memory_allocate(sizeof *present);
    bool is_other = !present || _dl_find_object((void *)module->dynamic, &object) != 0 ||
                    !module_identify(present, &object) || present->start != module->start ||
                    present->end != module->end ||
                    memcmp(present->build_id, module->build_id, sizeof module->build_id) != 0 ||
                    (!module->is_executable && strcmp(basename(present->path), basename(module->path)) != 0);
    if (present)
        discard(present);
    return is_other;
}

void modules_verify(void)
{
    modules_sweep();
    for (struct loaded_module *module = modules; module; module = module->next)
        if (module->map && module->dynamic && is_replaced(module))
            unload(module);
}

/* They are found first, so that the lock of dl_iterate_phdr is held briefly: a fork would inherit it. */
void modules_announce_again(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct loaded_module *module = find((uintptr_t)map->l_ld, true);
        if (module)
            module->is_announced = false;
    }
    announced_loads = 0;
    modules_announce(false);
}

static void forget_ids(void)
{
    for (struct loaded_module *module = modules; module; module = module->next)
        module->id = 0;
    last_id = 0;
}

const struct observer modules_observer = {.forked = forget_ids};
