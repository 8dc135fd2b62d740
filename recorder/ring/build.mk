$(BUILD)/objects/recorder/ring/count_calls.o: FILE_FLAGS = -O2 -mno-sse -mno-mmx -mcrc32
