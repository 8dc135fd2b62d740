-- Each chunk is collected before the next is loaded, most likely at the same address.
-- luacheck: globals loadstring
local compile = loadstring or load
for number = 1, 20 do
  assert(compile(string.rep("\n", number) .. "kept = {}", "@chunk" .. number))()
  collectgarbage()
end
