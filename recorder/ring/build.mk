$(BUILD)/objects/recorder/ring/count_calls.o: FILE_FLAGS = -fno-tree-vectorize -fno-tree-slp-vectorize
