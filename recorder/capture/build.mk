# libunwind is mapped by its path when a frame needs it, and never linked (unwind_fallback.h).
LIBUNWIND_PATH ?= $(abspath $(shell $(CC) -print-file-name=libunwind-x86_64.so.8))
LIBUNWIND_FLAGS := -DLIBUNWIND_PATH='"$(LIBUNWIND_PATH)"'
LINT_FLAGS += $(LIBUNWIND_FLAGS)

$(BUILD)/objects/recorder/capture/unwind_fallback.o: FILE_FLAGS = $(LIBUNWIND_FLAGS)
