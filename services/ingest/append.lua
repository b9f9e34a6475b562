#!lua
-- Adds a batch to its panes and moves its source's position: all of it, once, or none of it.
-- ARGV: the header; for a file, its rows' fingerprints and bits; items' states; a chunk for each pane; dead letters.
local base = KEYS[1]
local batch = cjson.decode(ARGV[1])
local state, panes = base .. 'state', base .. batch.pane_set
local now = string.format('%d.%06d', unpack(redis.call('TIME')))

-- A restore undoes what was stored since its backup.
local function is_stored(id)
  local stored_at = tonumber(redis.call('GET', base .. 'batch:' .. id))
  local undone = redis.call('HMGET', state, 'undone_from', 'undone_to')
  return stored_at and not (undone[1] and tonumber(undone[1]) < stored_at and stored_at < tonumber(undone[2]))
end

if redis.call('EXISTS', base .. 'pause:ingest') == 1 then return {'paused'} end
if batch.id and is_stored(batch.id) then
  -- A write, so that the reply to a retry also waits for the replica.
  redis.call('EXPIRE', base .. 'batch:' .. batch.id, batch.id_seconds)
  return {'repeated'}
end
if batch.stop and (redis.call('HGET', base .. 'positions', batch.source) or '') ~= batch.start then return {'moved'} end
local closed = batch.is_live and redis.call('HGET', state, batch.pane_set .. 'closed')
for _, pane_end in ipairs(batch.panes) do
  if closed and tonumber(pane_end) <= tonumber(closed) then return {'late', closed} end
end
if #batch.panes > 0 and tonumber(redis.call('HGET', state, 'backlog') or 0) >= batch.backlog_cap then
  return {'full'}
end

-- Each item is a key of 16 bytes, then the state by which the batch was judged and the new one. Zeros are no state.
local items, absent = ARGV[4], string.rep('\0', 36)
for at = 1, #items, 88 do
  local stored = redis.call('HGET', base .. 'items', items:sub(at, at + 15)) or absent
  if stored ~= items:sub(at + 16, at + 51) then return {'overtaken'} end
end
for at = 1, #items, 88 do
  local old, new = items:sub(at + 16, at + 51), items:sub(at + 52, at + 87)
  if new ~= old then redis.call('HSET', base .. 'items', items:sub(at, at + 15), new) end
end
local excess = batch.max_items and redis.call('HLEN', base .. 'items') - batch.max_items or 0
if excess > 0 then
  -- A lowered limit is reached over several batches, so that none blocks Redis.
  local going = redis.call('HRANDFIELD', base .. 'items', math.min(excess, #items / 88))
  for _, key in ipairs(going) do redis.call('HDEL', base .. 'items', key) end
  redis.call('HINCRBY', base .. 'totals', 'dropped_items', #going)
end

for index, pane_end in ipairs(batch.panes) do
  local chunk = ARGV[4 + index]
  redis.call('RPUSH', panes .. 'open:' .. pane_end, chunk)
  redis.call('ZADD', panes .. 'open', pane_end, pane_end)
  redis.call('HSETNX', panes .. 'opened', pane_end, now)
  redis.call('HINCRBY', panes .. 'sizes', pane_end, #chunk)
  redis.call('HINCRBY', state, 'backlog', #chunk)
end
for index = 5 + #batch.panes, #ARGV do
  redis.call('XADD', base .. 'dead', '*', 'letter', ARGV[index])
  local dropped = redis.call('XTRIM', base .. 'dead', 'MAXLEN', batch.max_dead_letters)
  if dropped > 0 then redis.call('HINCRBY', base .. 'totals', 'dropped_dead_letters', dropped) end
end
for outcome, count in pairs(batch.totals) do redis.call('HINCRBY', base .. 'totals', outcome, count) end

-- What tells a source that is catching up from one whose times just trail the clock.
local function note_time()
  local advanced = redis.call('ZADD', base .. 'watermarks', 'GT', 'CH', batch.newest, batch.source) == 1
  if advanced and batch.on_time then redis.call('HSET', base .. 'heard', batch.source, now) end
  local delay = now - redis.call('ZSCORE', base .. 'watermarks', batch.source)
  local peak, gained = string.match(redis.call('HGET', base .. 'delays', batch.source) or '', '(%S+) (%S+)')
  if not peak or delay < peak - batch.least_gain then peak, gained = delay, now end
  redis.call('HSET', base .. 'delays', batch.source, string.format('%f %s %s', math.max(peak, delay), gained, now))
end

local function note_rows(file)
  local log = base .. 'files:rows'
  redis.call('XADD', log, batch.stop, file.log_field, ARGV[2])
  local size = redis.call('HINCRBY', state, 'files:bytes', #ARGV[2] + file.entry_bytes)
  while size > file.max_bytes and redis.call('XLEN', log) > 1 do
    local oldest = redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
    redis.call('XTRIM', log, 'MAXLEN', redis.call('XLEN', log) - 1)
    size = redis.call('HINCRBY', state, 'files:bytes', 0 - #oldest[2][2] - file.entry_bytes)
    redis.call('HINCRBY', base .. 'totals', 'dropped_file_rows', #oldest[2][2] / 8)
  end
  if file.log_field == 'withdrawn' then redis.call('UNLINK', base .. file.name) end
  redis.call('SETRANGE', base .. file.name, file.offset, ARGV[3])
  if file.reading ~= '' then redis.call('HSET', base .. 'files:readings', file.name, file.reading) end
  redis.call('ZADD', base .. 'files:read', now, file.name)
  for _, name in ipairs(redis.call('ZRANGE', base .. 'files:read', 0, -1 - file.max_files)) do
    redis.call('UNLINK', base .. name)
    redis.call('ZREM', base .. 'files:read', name)
    redis.call('HDEL', base .. 'files:readings', name)
  end
end

if batch.is_live then
  if batch.start == '' then redis.call('HSET', base .. 'heard', batch.source, now) end
  if batch.newest then note_time() end
else
  redis.call('HSET', state, 'files:heard', now)
  if batch.file then note_rows(batch.file) end
end
if batch.stop then redis.call('HSET', base .. 'positions', batch.source, batch.stop) end
if batch.id then redis.call('SET', base .. 'batch:' .. batch.id, now, 'EX', batch.id_seconds) end
return {'stored'}
