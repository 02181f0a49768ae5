"""The writes that must be atomic, in Lua.

A full Redis refuses a script only at its first write, and only if that write can use memory. So
no script fails halfway: one that adds data starts by adding, and one that deletes starts by
deleting, which works on a full Redis too. Every key is declared, and a script's keys share a slot.
"""

from collections.abc import Iterable, Sequence

from core.store.redis_link import Command


def script(source: str, keys: Sequence[str], arguments: Iterable[str | bytes | int]) -> Command:
    """The source goes with every call: it is short, and a restarted Redis cannot have lost it."""
    return ("EVAL", source, len(keys), *keys, *arguments)


# KEYS: totals, activity, feed; then each user's document and vector.
# ARGV: the time, the feed's length; then each user's id, revision, parts, document and change.
# `parts` has a "d" if there is a document and a "c" if there is a change.
WRITE_USERS = """
local totals, activity, feed = KEYS[1], KEYS[2], KEYS[3]
local clock = math.max(tonumber(redis.call('HGET', totals, 'revision') or 0), tonumber(ARGV[1]))
local written = {}
for n = 1, (#KEYS - 3) / 2 do
  local document_key, vector_key = KEYS[2 * n + 2], KEYS[2 * n + 3]
  local id, expected, parts, document, change = unpack(ARGV, 5 * n - 2, 5 * n + 2)
  written[n] = 0
  if tonumber(redis.call('ZSCORE', activity, id) or 0) == tonumber(expected) then
    written[n] = 1
    clock = clock + 1
    local revision = string.format('%.0f', clock)
    if parts:find('d') then
      redis.call('SET', document_key, document)
      redis.call('ZADD', activity, revision, id)
    else
      redis.call('UNLINK', document_key)
      redis.call('ZREM', activity, id)
    end
    redis.call('UNLINK', vector_key)
    redis.call('HSET', totals, 'revision', revision)
    redis.call('HINCRBY', totals, 'writes', 1)
    if parts:find('c') then
      local position = string.format('0-%.0f', redis.call('HINCRBY', totals, 'feed', 1))
      redis.call('XADD', feed, 'MAXLEN', ARGV[2], position, '', change)
    end
  end
end
return written
"""

# KEYS: activity; then each user's document and vector. ARGV: the ids.
READ_USERS = """
local users = {}
for n, id in ipairs(ARGV) do
  users[n] = redis.call('MGET', KEYS[2 * n], KEYS[2 * n + 1])
  users[n][3] = redis.call('ZSCORE', KEYS[1], id)
end
return users
"""

# KEYS: activity; then each user's vector. ARGV: each user's id, revision and vector.
WRITE_VECTORS = """
for n = 1, #KEYS - 1 do
  local id, revision, vector = unpack(ARGV, 3 * n - 2, 3 * n)
  if tonumber(redis.call('ZSCORE', KEYS[1], id)) == tonumber(revision) then
    redis.call('SET', KEYS[n + 1], vector)
  end
end
"""

# KEYS: the version, the list of pages; then each item's index, new page and old page.
# ARGV: the version expected; then each item's code, entry, new version and old version.
WRITE_ITEMS = """
if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[1] then return 0 end
redis.call('INCRBY', KEYS[1], (#KEYS - 2) / 3)
for n = 1, (#KEYS - 2) / 3 do
  local index, page, old_page = unpack(KEYS, 3 * n, 3 * n + 2)
  local code, entry, version, old_version = unpack(ARGV, 4 * n - 2, 4 * n + 1)
  local removed = redis.call('ZREMRANGEBYSCORE', old_page, old_version, old_version)
  if removed == 1 and redis.call('EXISTS', old_page) == 0 then
    redis.call('ZREM', KEYS[2], old_page)
  end
  redis.call('ZADD', page, version, entry)
  redis.call('ZADD', KEYS[2], version, page)
  redis.call('HSET', index, code, version)
end
return 1
"""

# KEYS: the value. ARGV: the new value, then the old one if there is one.
SWAP_VALUE = """
if redis.call('GET', KEYS[1]) ~= (ARGV[2] or false) then return 0 end
redis.call('SET', KEYS[1], ARGV[1])
return 1
"""

# KEYS: the manifest, the new chunks, the old chunks.
# ARGV: the old manifest and the new one ("" for none), the number of new chunks.
# Returns 1 when done, 0 if the manifest has changed, -1 if a new chunk has expired.
SWAP_BLOB = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
local last_new = 1 + tonumber(ARGV[3])
for n = 2, last_new do
  if redis.call('EXISTS', KEYS[n]) == 0 then return -1 end
end
for n = 2, #KEYS do redis.call(n <= last_new and 'PERSIST' or 'UNLINK', KEYS[n]) end
if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2]) end
return 1
"""

# KEYS: the counters. ARGV: each one's name and increment.
ADD_COUNTS = """
for n = 1, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[n], ARGV[n + 1]) end
"""
