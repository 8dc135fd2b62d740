#include "decoder/symbols/dwarf_image.h"

#include <string.h>

#include "decoder/base/out_of_memory.h"
#include "decoder/symbols/parallel.h"

void dwarf_image_borrow(struct dwarf_image *image, struct elf_file *file, const char *const *sections)
{
    /* Asking for a section is what finds it damaged. */
    for (size_t i = 0; sections[i]; i++)
        elf_file_section(file, sections[i]);
    *image = (struct dwarf_image){.bytes = file->image, .lines = elf_file_section(file, ".debug_line")};
}

/* So that an attribute that is cut short at the very end can be read: see die.h. */
enum { PADDING = sizeof(uint32_t) };

/* Allocates the file, and points each section at its offset in it. */
static void lay_out(struct dwarf_image *image, struct elf_image *sections)
{
    size_t offset = elf_image_headers_size(sections), size = offset;
    for (size_t i = 0; i < sections->count; i++)
        size += sections->sections[i].content.size;
    uint8_t *bytes = g_malloc0(size + PADDING);
    *image = (struct dwarf_image){.bytes = {bytes, size}, .is_copy = true};
    for (size_t i = 0; i < sections->count; i++) {
        sections->sections[i].content.bytes = bytes + offset;
        offset += sections->sections[i].content.size;
    }
}

static void finish(struct dwarf_image *image, const struct elf_image *sections)
{
    struct elf_extent extents[IMAGE_MAX_SECTIONS];
    for (size_t i = 0; i < sections->count; i++) {
        struct span content = sections->sections[i].content;
        extents[i] = (struct elf_extent){content.bytes - image->bytes.bytes, content.size};
        if (strcmp(sections->sections[i].name, ".debug_line") == 0)
            image->lines = content;
    }
    g_autoptr(GByteArray) headers = elf_image_headers(sections, extents, 0);
    memcpy(image->bytes.bytes, headers->data, headers->len);
}

struct extraction {
    struct elf_file *file;
    struct elf_image sections;
};

static void extract_section(void *context, size_t index)
{
    struct extraction *extraction = context;
    struct span *content = &extraction->sections.sections[index].content;
    if (!elf_file_copy_section(extraction->file, extraction->sections.sections[index].name, *content))
        content->size = 0;
}

void dwarf_image_extract(struct dwarf_image *image, struct elf_file *file, const char *const *sections)
{
    struct extraction extraction = {.file = file, .sections.machine = file->machine};
    for (size_t i = 0; sections[i]; i++)
        elf_image_add(&extraction.sections, sections[i],
                      (struct span){.size = elf_file_section_size(file, sections[i])});
    lay_out(image, &extraction.sections);
    parallel_for(extraction.sections.count, extract_section, &extraction);
    finish(image, &extraction.sections);
}

void dwarf_image_join(struct dwarf_image *image, const struct elf_image *sections)
{
    struct elf_image copies = *sections;
    lay_out(image, &copies);
    for (size_t i = 0; i < copies.count; i++) {
        struct span content = sections->sections[i].content;
        memcpy(copies.sections[i].content.bytes, content.bytes, content.size);
    }
    finish(image, &copies);
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    if (image->is_copy)
        g_free(image->bytes.bytes);
    *image = (struct dwarf_image){0};
}

void dwarf_view_init(struct dwarf_view *view, const struct dwarf_image *image)
{
    *view = (struct dwarf_view){0};
    if (image->bytes.size)
        view->elf = elf_memory((char *)image->bytes.bytes, image->bytes.size);
    if (view->elf)
        view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    if (view->dwarf)
        dwarf_new_oom_handler(view->dwarf, out_of_memory);
}

void dwarf_view_deinit(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    *view = (struct dwarf_view){0};
}
