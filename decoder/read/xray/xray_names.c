#include "decoder/read/xray/xray_names.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

#include "decoder/arch/processors.h"
#include "decoder/base/cursor.h"

enum { FIRST_RELATIVE_VERSION = 2 };

/* One address that XRay can patch. A function's are together, and ids count the functions from 1. */
struct sled {
    uint64_t address, function;
    uint8_t kind, always, version;
    uint8_t padding[13];
};

/* False for a relocation that gives no address within the file. */
static bool relocated_value(Elf *elf, const GElf_Shdr *table, const GElf_Rela *relocation, uint64_t *value)
{
    GElf_Sym symbol = {0};
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    GElf_Ehdr header;
    const struct processor *processor = gelf_getehdr(elf, &header) ? processor_find(header.e_machine) : NULL;
    if (!processor)
        return false;
    if (type != processor->relative_relocation &&
        (type != processor->absolute_relocation ||
         !gelf_getsym(elf_getdata(elf_getscn(elf, table->sh_link), NULL), (int)GELF_R_SYM(relocation->r_info),
                      &symbol)))
        return false;
    *value = symbol.st_value + (uint64_t)relocation->r_addend;
    return true;
}

/* A map before version 2 has absolute addresses. In a PIE or a library, lld leaves them to the loader. */
static void relocate(Elf *elf, uint8_t *map, size_t size, uint64_t address)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int index = 0; gelf_getrela(data, index, &relocation); index++) {
            uint64_t offset = relocation.r_offset - address, value;
            if (offset < size && size - offset >= sizeof value &&
                relocated_value(elf, &header, &relocation, &value))
                memcpy(map + offset, &value, sizeof value);
        }
    }
}

static void read_sleds(struct xray_names *names, Elf *elf, const Elf_Data *data, uint64_t section_address)
{
    g_autofree uint8_t *map = g_memdup2(data->d_buf, data->d_size);
    relocate(elf, map, data->d_size, section_address);
    struct cursor cursor = cursor_over(map, data->d_size, NULL);
    struct sled sled;
    for (uint64_t at = section_address; cursor_read(&cursor, &sled, sizeof sled); at += sizeof sled) {
        uint64_t function = sled.function;
        if (sled.version >= FIRST_RELATIVE_VERSION)
            function += at + offsetof(struct sled, function);
        GArray *known = names->addresses;
        if (known->len == 0 || g_array_index(known, uint64_t, known->len - 1) != function)
            g_array_append_val(known, function);
    }
}

static void read_map(struct xray_names *names, Elf *elf)
{
    size_t strings;
    if (elf_getshdrstrndx(elf, &strings) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, strings, header.sh_name) : NULL;
        const Elf_Data *data = g_strcmp0(name, "xray_instr_map") == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            read_sleds(names, elf, data, header.sh_addr);
    }
}

static void add_module(struct xray_names *names, Elf *elf, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    struct module module = {.path = absolute};
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
    if (size > 0 && size <= BUILD_ID_MAX_SIZE) {
        memcpy(module.build_id, build_id, (size_t)size);
        module.build_id_size = (uint8_t)size;
    }
    names->module = interned_add_module(&names->recording->interned, &module);
}

static void try_binary(struct xray_names *names, const char *path)
{
    int descriptor = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    if (elf)
        read_map(names, elf);
    if (names->addresses->len > 0)
        add_module(names, elf, path);
    elf_end(elf);
    close(descriptor);
}

void xray_names_init(struct xray_names *names, struct recording *recording, const char *const *paths)
{
    *names =
        (struct xray_names){.recording = recording, .addresses = g_array_new(false, false, sizeof(uint64_t))};
    for (const char *const *path = paths; path && *path && !names->module; path++)
        try_binary(names, *path);
    if (names->module)
        return;
    if (paths && *paths)
        problems_add_note(&recording->problems,
                          "%s is no binary with an xray_instr_map section, so functions are shown by number",
                          *paths);
    else
        problems_add_note(&recording->problems,
                          "an XRay log has no names: give the binary that wrote it with --symbols BINARY");
}

void xray_names_deinit(struct xray_names *names)
{
    if (names->addresses)
        g_array_unref(names->addresses);
    number_map_deinit(&names->locations);
}

uint32_t xray_names_location(struct xray_names *names, uint32_t id)
{
    uint32_t number = number_map_get(&names->locations, id);
    if (number)
        return number;
    char name[16];
    g_snprintf(name, sizeof name, "#%" PRIu32, id);
    struct location location = {.kind = LOCATION_NATIVE, .trace = id};
    if (id - 1 < names->addresses->len) {
        location.module = names->module;
        location.address = g_array_index(names->addresses, uint64_t, id - 1);
    } else {
        location.function = name;
    }
    if (names->module && !location.module)
        problems_add_note(
            &names->recording->problems,
            "the log has functions that %s does not: if another binary wrote it, the names are wrong",
            names->module->path);
    number = interned_add_location(&names->recording->interned, &location);
    number_map_put(&names->locations, id, number);
    return number;
}
