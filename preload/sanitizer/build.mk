# A sanitizer walks the stack by frame pointers, and must not find hook_malloc.c in it at all.
$(BUILD)/objects/preload/hook_allocator.o: FILE_FLAGS = -fno-omit-frame-pointer
$(BUILD)/objects/preload/hook_malloc.o: FILE_FLAGS = -O2 -foptimize-sibling-calls

# A callback's frame must outlive the walk that starts in it.
$(BUILD)/objects/preload/sanitizer/allocations.o: FILE_FLAGS = -fno-optimize-sibling-calls
