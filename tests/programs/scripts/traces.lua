-- luacheck: globals jit kept
local events = 0
local function count_event()
  events = events + 1
end
jit.attach(count_event, "trace")

for i = 1, 2000 do -- root
  if i > 1000 then
    kept = {} -- side
  end
end
jit.flush()
jit.attach(count_event)

local function make_closure()
  return function() return events end -- cannot compile
end
for _ = 1, 2000 do -- aborts
  kept = make_closure()
end
print(events)
