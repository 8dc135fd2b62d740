-- Answers each line of input with a round of work, as the cases of tests/acceptance/attach do.
local function say(line)
    print(line)
    io.stdout:flush()
end

local function round_of_work()
    local last
    for _ = 1, 1000 do
        last = {} -- expect allocs=1000
    end
    return last
end

say("ready")
while io.read() do
    round_of_work() -- expect caller
    say("done")
end
