#include "decoder/attach/hidden_allocator.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "recorder/format/attach_protocol.h"

static bool has_sign(Elf_Scn *section)
{
    static const char *const signs[] = {ATTACH_ALLOCATOR_SIGNS};
    GElf_Shdr header;
    const Elf_Data *names =
        gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB ? elf_rawdata(section, NULL) : NULL;
    for (size_t i = 0; names && names->d_buf && i < G_N_ELEMENTS(signs); i++)
        if (memmem(names->d_buf, names->d_size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

bool hidden_allocator_is_ruled_out(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    /* Where the loader was the command, that link names the loader. */
    GElf_Phdr segment;
    bool is_ruled_out = false;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        is_ruled_out |= segment.p_type == PT_INTERP;
    for (Elf_Scn *section = NULL; is_ruled_out && (section = elf_nextscn(elf, section));)
        is_ruled_out = !has_sign(section);
    elf_end(elf);
    close(descriptor);
    return is_ruled_out;
}
