# Distributions have Zydis only as a shared library, so libtrace.so carries that file's segments.
ZYDIS_PATH ?= $(abspath $(shell $(CC) -print-file-name=libZydis.so))

$(BUILD)/generated/zydis_segments.inc: $(ZYDIS_PATH)
	@mkdir -p $(@D)
	LC_ALL=C readelf --program-headers --wide $< | \
	    awk '$$1 == "LOAD" { print "SEGMENT " $$2 ", " $$3 ", " $$5 ", " $$6 }' > $@
	test -s $@

$(BUILD)/objects/preload/rewrite/instructions/zydis_image.o: $(BUILD)/generated/zydis_segments.inc
$(BUILD)/objects/preload/rewrite/instructions/zydis_image.o: FILE_FLAGS = -DZYDIS_LIBRARY='"$(ZYDIS_PATH)"'

# Their loops over every byte of code.
$(BUILD)/objects/preload/rewrite/analysis/groups.o $(BUILD)/objects/preload/rewrite/plan/placement.o: FILE_FLAGS = -ftree-vectorize
