-- Runs under Tarantool, and assigns values only to keep them alive or to drop them.
files["tests/acceptance/foreign/memprof_sample.lua"] = { read_globals = { "misc" }, ignore = { "2..", "3.." } }
