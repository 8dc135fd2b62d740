-- Prints what its own hooks saw.
local function work(count)
  local total = 0
  for i = 1, count do
    total = total + math.floor(i / 2) -- in the loop
  end
  return total
end

print(debug.gethook())
for _, mask in ipairs({ "l", "c", "r", "clr", "" }) do
  local seen = {}
  local function hook(event, line)
    seen[#seen + 1] = event .. (line or "")
  end
  debug.sethook(hook, mask, mask == "" and 7 or 0)
  work(3)
  local own, own_mask, count = debug.gethook()
  debug.sethook()
  print(own == hook, own_mask, count, table.concat(seen, " "))
end
print(debug.gethook())
coroutine.wrap(work)(5)
