-- Prints 0, and then answers each order on its input. It does all that in one call from C.
local kept = {} -- luacheck: ignore 241 (it only holds the tables)

local function work()
  for i = 1, 1000 do
    kept[i] = {} -- a table
  end
end

local function serve(order_to_leave)
  for order in io.lines() do
    if order == "work" then
      work() -- served
    elseif order == "protected" then
      pcall(work) -- protected
    elseif order == "collect" then
      collectgarbage()
    end
    print(1)
    if order == order_to_leave then return end
    if order == "coroutine" then
      coroutine.wrap(serve)("leave") -- nested
    end
    if order == "spin" then
      pcall(function()
        repeat work() until os.remove(arg[1])
      end)
    end
  end
end

io.stdout:setvbuf("line")
print(0)
serve() -- main
