# A sanitizer walks the stack by frame pointers, and must not find hook_malloc.c in it at all.
$(BUILD)/objects/preload/hook_allocator.o: FILE_FLAGS = -fno-omit-frame-pointer
$(BUILD)/objects/preload/hook_malloc.o: FILE_FLAGS = -O2 -foptimize-sibling-calls
