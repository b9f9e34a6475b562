#!lua flags=allow-oom
-- The writes to a channel's archive. KEYS[1] is the prefix of all the channel's keys.
-- ARGV: the change as JSON, then the bytes of each chunk that it adds. It is made whole, or not at all.
local base, stream = KEYS[1] .. 'history:', KEYS[1] .. 'stream:'
local state, chunks, index = base .. 'state', base .. 'chunks', base .. 'serials'
local change = cjson.decode(ARGV[1])

local function number(field) return tonumber(redis.call('HGET', state, field) or 0) end
local function whole(value) return string.format('%d', value) end

-- An entry of the index is a chunk's serial number, day, size, texts, first serial number and whether it is dated.
local function count(entry, sign)
  local serial, size, texts, is_dated = string.match(entry, '(%S+) %S+ (%S+) (%S+) %S+ (%S+)')
  redis.call('HINCRBY', state, 'size', whole(sign * size))
  redis.call('HINCRBY', state, 'texts', whole(sign * texts))
  return serial, serial .. (is_dated == '0' and 'u' or '')
end

local function is_next_of_its_pane(cursor)
  if number('pane') ~= cursor.after_pane or number('part') ~= cursor.start then return false end
  -- After a failover the number may stand for another pane, or for none yet.
  local sealed = redis.call('ZRANGEBYSCORE', stream .. 'sealed', cursor.pane, cursor.pane)[1] or ''
  local pane_end, size = string.match(sealed, ' (%S+) (%S+)')
  return tonumber(pane_end) == cursor.pane_end and tonumber(size) == cursor.pane_size
end

if tonumber(redis.call('GET', stream .. 'pause:count') or 0) ~= change.epoch then return 0 end
local cursor = change.cursor
if cursor and not is_next_of_its_pane(cursor) then return 0 end
for _, entry in ipairs(change.removed) do
  if not redis.call('ZSCORE', index, entry) then return 0 end
end

for _, entry in ipairs(change.removed) do
  local _, name = count(entry, -1)
  redis.call('HDEL', chunks, name)
  redis.call('ZREM', index, entry)
end
for at, entry in ipairs(change.added) do
  if cursor then
    -- Serial numbers follow the clock, so none is used again after a loss or a restore.
    local clock = redis.call('TIME')
    entry = whole(math.max(number('serial') + 1, clock[1] * 1e6 + clock[2])) .. string.match(entry, ' .*')
  end
  local serial, name = count(entry, 1)
  redis.call('HSET', chunks, name, ARGV[1 + at])
  redis.call('ZADD', index, serial, entry)
  redis.call('HSET', state, 'serial', whole(math.max(serial, number('serial'))))
end
if cursor then
  if cursor.pane > cursor.after_pane + 1 then redis.call('HSET', state, 'partial', 1) end
  redis.call('HSET', state, 'pane', cursor.stop == 0 and cursor.pane or cursor.pane - 1, 'part', cursor.stop)
end

for day, texts in pairs(change.calendar) do
  if redis.call('HINCRBY', base .. 'calendar', day, texts) <= 0 then redis.call('HDEL', base .. 'calendar', day) end
end
for _, day in ipairs(change.cut_days) do redis.call('SADD', base .. 'cut', day) end
for name, added in pairs(change.totals) do redis.call('HINCRBY', stream .. 'totals', name, added) end
for field, value in pairs(change.state) do redis.call('HSET', state, field, value) end
redis.call('HINCRBY', state, 'revision', 1)
return 1
