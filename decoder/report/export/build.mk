PPROF_CODE := $(BUILD)/generated/pprof.pb-c
GENERATED += $(PPROF_CODE).h
DECODER_OBJECTS += $(BUILD)/objects/generated/pprof.pb-c.o
DECODER_LIBS += -lprotobuf-c

$(PPROF_CODE).c $(PPROF_CODE).h &: decoder/report/export/pprof.proto
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/objects/generated/pprof.pb-c.o: $(PPROF_CODE).c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/objects/decoder/report/export/pprof.o: $(PPROF_CODE).h
