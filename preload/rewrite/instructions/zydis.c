#include "preload/rewrite/instructions/zydis.h"

#include <string.h>

#include "preload/base/lookup.h"
#include "preload/rewrite/instructions/embedded_library.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

extern INTERNAL uint8_t zydis_image[];

/* What a distribution's hardening adds. Only their addresses are taken. */
extern const char assert_fail[] __asm__("__assert_fail"), stack_check_fail[] __asm__("__stack_chk_fail"),
    checked_memcpy[] __asm__("__memcpy_chk"), checked_memmove[] __asm__("__memmove_chk"),
    checked_memset[] __asm__("__memset_chk");

static const struct embedded_import imports[] = {
    {"memcpy", memcpy},
    {"memmove", memmove},
    {"memset", memset},
    {"memcmp", memcmp},
    {"strlen", strlen},
    {"__assert_fail", (void *)assert_fail},
    {"__stack_chk_fail", (void *)stack_check_fail},
    {"__memcpy_chk", (void *)checked_memcpy},
    {"__memmove_chk", (void *)checked_memmove},
    {"__memset_chk", (void *)checked_memset},
};

static zydis_decode_function *refuse(const char *reason, const char *culprit)
{
    problem_note(false, "the Zydis that libtrace.so was built with cannot be used, as %s%s", reason, culprit);
    return NULL;
}

zydis_decode_function *zydis_open(ZydisDecoder *decoder)
{
    static struct embedded_library library = {
        .image = zydis_image, .imports = imports, .import_count = sizeof imports / sizeof *imports};
    const char *failure = embedded_library_link(&library);
    if (failure)
        return refuse(failure, library.culprit);
    __typeof__(ZydisDecoderInit) *initialise = lookup_address(&library.map, "ZydisDecoderInit", NULL);
    zydis_decode_function *decode = lookup_address(&library.map, "ZydisDecoderDecodeFull", NULL);
    if (!initialise || !decode ||
        !ZYAN_SUCCESS(initialise(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)))
        return refuse("it lacks the decoder of version 4", "");
    return decode;
}
