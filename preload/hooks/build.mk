$(BUILD)/generated/exports.map: preload/hooks/table/exports.in $(wildcard preload/hooks/table/*.h)
	@mkdir -p $(@D)
	$(CC) -I. -E -P -x c -o $@ $<

# A sanitizer walks the stack by frame pointers, and must not find hooks/heap/malloc.c in it at all.
$(BUILD)/objects/preload/hooks/heap/entry_hooks.o: FILE_FLAGS = -fno-omit-frame-pointer
$(BUILD)/objects/preload/hooks/heap/malloc.o: FILE_FLAGS = -O2 -foptimize-sibling-calls

# backtrace must leave no frame of its own.
$(BUILD)/objects/preload/hooks/code/backtrace.o: FILE_FLAGS = -O2 -foptimize-sibling-calls
