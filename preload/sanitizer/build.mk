# A callback's frame must outlive the walk that starts in it.
$(BUILD)/objects/preload/sanitizer/allocations.o: FILE_FLAGS = -fno-optimize-sibling-calls
