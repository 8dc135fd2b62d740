/* USDT probe points, from <sys/sdt.h>. A tracer finds each one's nop through a note in the file, and may put
 * a breakpoint there at any time. So the nop runs in place, as a call does, and no patch may use its byte. */
#include <fcntl.h>

#include "preload/rewrite/analysis/analysis.h"

enum { OPCODE_NOP = 0x90, NOTE_TYPE_PROBE = 3, NOTE_ALIGNMENT = 4 };

struct probe_note {
    Elf64_Nhdr header;
    char owner[sizeof "stapsdt"];
    uint8_t address[sizeof(uint64_t)];
};

static bool read_at(long file, uint64_t offset, void *bytes, size_t size)
{
    return os_call(SYS_pread64, file, bytes, size, offset) == (long)size;
}

static void add_probe_point(struct program *program, const struct probe_note *note)
{
    uint64_t address;
    memcpy(&address, note->address, sizeof address);
    uint32_t offset = program_offset(program, program->module->bias + address);
    struct function *holder = program_function_at(program, offset);
    if (!holder || program->base[offset] != OPCODE_NOP ||
        !(program->is_on_demand || program->marks[offset] & MARK_INSTRUCTION))
        return;
    if (offset + 1 == holder->end) {
        function_refuse(holder, REFUSAL_PROBE_POINT);
        return;
    }
    program->marks[offset + 1] |= MARK_LABEL;
    LIST_ADD(program->probe_points, offset);
}

static void read_notes(struct program *program, long file, const Elf64_Shdr *section)
{
    struct probe_note note;
    for (uint64_t offset = 0;
         offset + sizeof note <= section->sh_size &&
         read_at(file, section->sh_offset + offset, &note, sizeof note) &&
         note.header.n_type == NOTE_TYPE_PROBE && memcmp(note.owner, "stapsdt", sizeof note.owner) == 0;
         offset += offsetof(struct probe_note, address) + round_up(note.header.n_descsz, NOTE_ALIGNMENT))
        add_probe_point(program, &note);
}

/* The notes are not loaded, so only the file has them. */
void probe_points_find(struct program *program)
{
    long file = os_call(SYS_openat, AT_FDCWD, program->module->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    Elf64_Ehdr header;
    Elf64_Shdr section;
    unsigned count = read_at(file, 0, &header, sizeof header) ? header.e_shnum : 0;
    for (unsigned i = 0;
         i < count && read_at(file, header.e_shoff + i * sizeof section, &section, sizeof section); i++)
        if (section.sh_type == SHT_NOTE && !(section.sh_flags & SHF_ALLOC))
            read_notes(program, file, &section);
    os_call(SYS_close, file);
}

/* Where control comes back to the nop itself, the jump to the copy would need its byte. */
void probe_points_keep(struct program *program)
{
    FOR_EACH(offset, program->probe_points)
    {
        struct block *next = blocks_find(program, *offset + 1);
        if (!next || next == program->blocks.items || next[-1].end != next->start)
            continue;
        struct block *block = next - 1;
        block->ends_in_probe = true;
        if (block->start == *offset && block_is_site(program, block))
            function_refuse(function_owner(program, block_function(program, block)), REFUSAL_PROBE_POINT);
    }
}
