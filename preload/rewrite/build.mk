# Zydis is mapped at run time, by the path of the version whose headers were compiled in.
ZYDIS_SONAME := $(shell objdump -p $(shell $(CC) -print-file-name=libZydis.so) | sed -n 's/ *SONAME *//p')
ZYDIS_PATH ?= $(abspath $(shell $(CC) -print-file-name=$(ZYDIS_SONAME)))
COMMON_FLAGS += -DZYDIS_PATH='"$(ZYDIS_PATH)"'

$(BUILD)/objects/preload/hook_unwind.o: FILE_FLAGS = -O2 -foptimize-sibling-calls

# Their loops over every byte of code.
$(BUILD)/objects/preload/rewrite/groups.o $(BUILD)/objects/preload/rewrite/placement.o: FILE_FLAGS = -ftree-vectorize
