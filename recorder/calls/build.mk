# The parts of libiberty that demangler.c calls, as one object whose allocations go to that file.
# They are renamed, as the tests link the recorder with the decoder, which has libiberty too.
DEMANGLERS := cplus_demangle_v3_callback rust_demangle_callback
RECORDER_OBJECTS += $(BUILD)/objects/recorder/calls/libiberty.o

$(BUILD)/objects/recorder/calls/libiberty.o: $(shell $(CC) -print-file-name=libiberty.a) recorder/calls/build.mk
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $@ $(DEMANGLERS:%=-Wl,-u,%) $<
	$(shell $(CC) -print-prog-name=objcopy) $(DEMANGLERS:%=--keep-global-symbol=demangler_%) \
	    $(foreach name,malloc realloc free $(DEMANGLERS),--redefine-sym $(name)=demangler_$(name)) $@
