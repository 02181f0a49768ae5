"""The writes that must be atomic, in Lua. None can fail halfway.

A full Redis refuses a script only at its first write, and only if that write can use memory. So
one that adds data starts by adding, and one that deletes starts by deleting, which works on a full
Redis too. While a cluster moves a slot, it refuses a command on a key that is gone, so no script
touches a key after emptying it. Every key is declared.
"""

from collections.abc import Iterable, Sequence

from foldin.core.store.redis.node import Command


def script(source: str, keys: Sequence[str], arguments: Iterable[str | bytes | int]) -> Command:
    """Build an EVAL command.

    The source goes with every call: it is short, and a restarted Redis has lost its script cache.
    """
    return ("EVAL", source, len(keys), *keys, *arguments)


# KEYS: each user's totals, activity, feed, document and vector; then the catalogue's head, if it
# is on this server.
# ARGV: the time, the feed's length, and the three parts of the stamp that the writer has seen;
# then each user's id, revision, parts, document and change. `parts` has a "d" if there is a
# document and a "c" if there is a change.
# Returns nothing, and writes nothing, if the catalogue has lost that version.
WRITE_USERS = """
local now, version, codes = tonumber(ARGV[1]), tonumber(ARGV[3]), tonumber(ARGV[4])
if #KEYS % 5 == 1 and tonumber(redis.call('HGET', KEYS[#KEYS], ARGV[5]) or 0) < version then
  return nil
end
local written = {}
for n = 1, #ARGV / 5 - 1 do
  local totals, activity, feed, document_key, vector_key = unpack(KEYS, 5 * n - 4, 5 * n)
  local id, expected, parts, document, change = unpack(ARGV, 5 * n + 1, 5 * n + 5)
  written[n] = 0
  if (tonumber(redis.call('GETRANGE', document_key, '0', '15')) or 0) == tonumber(expected) then
    written[n] = 1
    local last = redis.call('HMGET', totals, 'revision', 'feed', 'codes')
    local revision = string.format('%016d', math.max(tonumber(last[1] or 0), now) + 1)
    local position = last[2] or '0'
    if parts:find('d') then
      redis.call('SET', document_key, revision .. document)
      redis.call('ZADD', activity, revision, id)
    else
      redis.call('UNLINK', document_key)
      redis.call('ZREM', activity, id)
    end
    redis.call('UNLINK', vector_key)
    if parts:find('c') then
      redis.call('XADD', feed, 'MAXLEN', ARGV[2], revision .. '-' .. position, '', change)
      position = revision
    end
    local most = codes > tonumber(last[3] or 0) and ARGV[4] or last[3] or '0'
    redis.call('HSET', totals, 'revision', revision, 'feed', position, 'codes', most)
    redis.call('HINCRBY', totals, 'writes', '1')
  end
end
return written
"""

# KEYS: each user's document and vector. ARGV: each user's vector, which starts with its revision.
WRITE_VECTORS = """
for n, vector in ipairs(ARGV) do
  if redis.call('GETRANGE', KEYS[2 * n - 1], '0', '15') == vector:sub(1, 16) then
    redis.call('SET', KEYS[2 * n], vector)
  end
end
"""

# KEYS: the head, the list of pages; then each item's index, new page and old page.
# ARGV: the stamp expected, the new stamp, its replication id and its version; then each item's
# code, entry, new version and old version (0 for none).
WRITE_ITEMS = """
if (redis.call('HGET', KEYS[1], 'stamp') or '0 0 none') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'stamp', ARGV[2], ARGV[3], ARGV[4])
for n = 1, (#KEYS - 2) / 3 do
  local index, page, old_page = unpack(KEYS, 3 * n, 3 * n + 2)
  local code, entry, version, old_version = unpack(ARGV, 4 * n + 1, 4 * n + 4)
  redis.call('ZADD', page, version, entry)
  redis.call('ZADD', KEYS[2], version, page)
  redis.call('HSET', index, code, version)
  if old_version ~= '0' then
    local size = redis.call('ZCARD', old_page)
    if redis.call('ZREMRANGEBYSCORE', old_page, old_version, old_version) == size then
      redis.call('ZREM', KEYS[2], old_page)
    end
  end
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

# A write that leaves nothing behind, for WAIT to wait on. It deletes first, to run on a full Redis.
# KEYS: a dummy key.
CONFIRM = """
redis.call('UNLINK', KEYS[1])
redis.call('SET', KEYS[1], '', 'PX', '1')
"""

# KEYS: the counters. ARGV: each one's name and increment.
ADD_COUNTS = """
for n = 1, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[n], ARGV[n + 1]) end
"""
