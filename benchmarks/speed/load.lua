-- For wrk: top-10 lists for users drawn uniformly. Arguments: path prefix, users, items, the share
-- of requests that post a rating instead, and a seed.
local prefix, users, items, write_share

function init(args)
  prefix, users, items, write_share = args[1], tonumber(args[2]), tonumber(args[3]), tonumber(args[4])
  math.randomseed(tonumber(args[5]))
end

function request()
  local user = "u" .. math.random(0, users - 1)
  if math.random() < write_share then
    local body = string.format('{"user_id": "%s", "item_id": "i%d", "rating": %d}',
      user, math.random(0, items - 1), math.random(1, 5))
    return wrk.format("POST", prefix .. "/ratings", { ["Content-Type"] = "application/json" }, body)
  end
  return wrk.format("GET", prefix .. "/users/" .. user .. "/recommendations?k=10")
end

function done(summary)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, e.connect + e.read + e.write + e.status + e.timeout)
end
