-- luacheck: globals close_and_exit
coroutine.wrap(function()
  close_and_exit()
end)()
