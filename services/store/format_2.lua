#!lua flags=allow-oom
-- Format 1 kept each file that was ever read among the sources, with its number of stored rows as its position.
local base = KEYS[1] .. 'stream:'
local positions = redis.call('HGETALL', base .. 'positions')
for index = 1, #positions, 2 do
  local source, rows = positions[index], tonumber(positions[index + 1])
  if string.sub(source, 1, 5) == 'file:' then
    local last_byte = 256 - 2 ^ (8 - rows % 8)
    redis.call('SET', base .. source, string.rep('\255', math.floor(rows / 8)) .. string.char(last_byte))
    redis.call('ZADD', base .. 'files:read', redis.call('HGET', base .. 'file-times', source) or 0, source)
    redis.call('HDEL', base .. 'positions', source)
    redis.call('HDEL', base .. 'heard', source)
  end
end
redis.call('UNLINK', base .. 'file-times')
redis.call('HDEL', base .. 'ends', 'files')
