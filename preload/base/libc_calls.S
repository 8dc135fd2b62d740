/* Every function of the C library that libtrace.so calls for itself. An ordinary import binds to the first
 * definition in the process, which may be the target's or a sanitizer's, and to the symbol version of the
 * machine that built us. These go to the C library's own, in whichever version it has.
 *
 * memcpy and its kin are in recorder/base. tests/end_to_end/test_imports.py finds a function that is in
 * neither place. */
#include "lazy_jump.inc"

        LAZY_JUMP_BINDER libc_lookup

.macro  FROM_LIBC names:vararg
        .irp    name, \names
        LAZY_JUMP \name, \name
        .endr
.endm

        FROM_LIBC __errno_location, abort, getauxval, gnu_get_libc_version, dl_iterate_phdr, dirfd
        FROM_LIBC on_exit, __cxa_at_quick_exit, __cxa_finalize, __register_atfork
        FROM_LIBC snprintf, vsnprintf, strerrordesc_np, strtol, strtoul, strtoull, fopencookie, setvbuf
        FROM_LIBC fnmatch, newlocale, uselocale
        FROM_LIBC kill, sigaction, sigaddset, sigemptyset, sigprocmask
        FROM_LIBC posix_spawnattr_init, posix_spawnattr_destroy, posix_spawnattr_setflags
        FROM_LIBC posix_spawnattr_setsigdefault, posix_spawnattr_setsigmask
        FROM_LIBC pthread_self, pthread_equal, pthread_getcpuclockid, pthread_key_create, pthread_setspecific
        FROM_LIBC pthread_mutex_lock, pthread_mutex_unlock, pthread_setcancelstate

        /* What pthread_cleanup_push expands to. */
        FROM_LIBC __sigsetjmp, __pthread_register_cancel, __pthread_unregister_cancel, __pthread_unwind_next

        /* What a distribution's hardening puts into its libzstd.a. */
        FROM_LIBC __stack_chk_fail, __assert_fail, __memcpy_chk, __memmove_chk, __memset_chk

        /* What libiberty formats numbers with, hardened or not. */
        FROM_LIBC sprintf, __sprintf_chk, __snprintf_chk

        /* From glibc 2.38 on, the headers rename these for the sake of binary numerals, which we never read. */
        .irp    name, strtol, strtoul, strtoull
        LAZY_JUMP __isoc23_\name, \name
        .endr

        .section .note.GNU-stack, "", @progbits
