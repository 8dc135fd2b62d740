# These take the C library's names, so only libtrace.so is linked with them: the test programs keep the real ones.
LIBC_NAME_OBJECTS := $(call objects_of,$(wildcard recorder/base/own_*.c) preload/base/libc_calls.S)
RECORDER_OBJECTS := $(filter-out $(LIBC_NAME_OBJECTS),$(RECORDER_OBJECTS))
PRELOAD_OBJECTS := $(filter-out $(LIBC_NAME_OBJECTS),$(PRELOAD_OBJECTS))
$(LIBRARIES): $(LIBC_NAME_OBJECTS)

# Freestanding, or the compiler would turn a loop in memset into a call of memset.
$(LIBC_NAME_OBJECTS): FILE_FLAGS = -O2 -ffreestanding -fno-lto

# A call of one of our own exports stays in the library. operator_new.c allocates for the target, with its allocator.
$(LIBRARIES): LIBRARY_LIBS += -Wl,-Bsymbolic-functions \
    -Wl,--export-dynamic-symbol=malloc,--export-dynamic-symbol=aligned_alloc

# The rest of this folder serves the command too.
SHARED_OBJECTS := $(filter-out $(LIBC_NAME_OBJECTS),$(call objects_of,$(call sources_in,recorder/base)))
DECODER_OBJECTS += $(SHARED_OBJECTS)
$(SHARED_OBJECTS): FILE_FLAGS = $(SANITIZERS)
