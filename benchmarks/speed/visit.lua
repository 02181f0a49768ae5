-- For wrk: ask for each user's list in turn, then exit. Argument: the number of users.
local users
local asked, answered = 0, 0

function init(args)
  users = tonumber(args[1])
end

function request()
  asked = asked + 1
  return wrk.format("GET", "/v1/users/u" .. asked % users .. "/recommendations?k=10")
end

function response()
  answered = answered + 1
  if answered > users then os.exit(0) end
end
