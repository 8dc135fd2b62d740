local function double(number)
  return 2 * number -- doubles
end

local function never_run()
  print("never") -- never runs
end

local total = 0
for i = 1, 300 do
  total = total + double(i) + double(i) -- calls twice
end
local stat = assert(io.open("/proc/self/stat"))
os.execute("kill -KILL " .. stat:read("*n"))
never_run(total) -- after the kill
