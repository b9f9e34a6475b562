#!lua flags=allow-oom
-- Format 1 kept each file that was ever read among the sources, with its number of stored rows as its position, and
-- its rows in the same open panes as Kafka's.
local base, now = KEYS[1] .. 'stream:', redis.call('TIME')[1]
local reading = redis.call('HGET', base .. 'ends', 'files')
-- A reader of format 1 that finds no position starts its file again.
local may_be_running = reading and now - string.match(reading, ' (.*)') < 600

local positions = redis.call('HGETALL', base .. 'positions')
for index = 1, #positions, 2 do
  local source, rows = positions[index], tonumber(positions[index + 1])
  if string.sub(source, 1, 5) == 'file:' then
    local last_byte = 256 - 2 ^ (8 - rows % 8)
    redis.call('SET', base .. source, string.rep('\255', math.floor(rows / 8)) .. string.char(last_byte), 'NX')
    redis.call('ZADD', base .. 'files:read', 'NX', redis.call('HGET', base .. 'file-times', source) or 0, source)
    if not may_be_running then redis.call('HDEL', base .. 'positions', source) end
    redis.call('HDEL', base .. 'heard', source)
  end
end
redis.call('UNLINK', base .. 'file-times')

-- A file that was left half read is sealed with its other half.
if reading and redis.call('EXISTS', base .. 'open') == 1 and redis.call('EXISTS', base .. 'files:open') == 0 then
  for _, pane_end in ipairs(redis.call('ZRANGE', base .. 'open', 0, -1)) do
    redis.call('RENAME', base .. 'open:' .. pane_end, base .. 'files:open:' .. pane_end)
  end
  for _, name in ipairs({'open', 'opened', 'sizes'}) do redis.call('RENAME', base .. name, base .. 'files:' .. name) end
  redis.call('HSET', base .. 'state', 'files:heard', now)
end
redis.call('HDEL', base .. 'ends', 'files')

-- It also kept an index of rising terms for each state and type.
local lexicon = KEYS[1] .. 'lexicon:'
for _, state in ipairs({'active', 'candidate', 'rejected'}) do
  redis.call('UNLINK', lexicon .. 'rising:' .. state)
  for _, kind in ipairs(redis.call('HKEYS', lexicon .. 'types')) do
    redis.call('UNLINK', lexicon .. 'rising:' .. state .. ':' .. kind)
  end
end

-- In format 1 the IK file followed the live lexicon. What IK holds now becomes what was last delivered.
if redis.call('EXISTS', lexicon .. 'entries') == 1 and redis.call('HEXISTS', lexicon .. 'meta', 'delivered') == 0 then
  local entries = redis.call('HVALS', lexicon .. 'entries')
  for first = 1, #entries, 2000 do
    local last = math.min(first + 1999, #entries)
    local array_head = struct.pack('>BH', 0xdc, last - first + 1)
    redis.call('RPUSH', lexicon .. 'release:upgrade', array_head .. table.concat(entries, '', first, last))
  end
  local release = {name = 'delivered', version = 0, terms = #entries, by = 'shengci', at = tonumber(now), id = 'upgrade'}
  redis.call('HSET', lexicon .. 'meta', 'delivered', cmsgpack.pack(release))
end
