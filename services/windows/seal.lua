#!lua flags=allow-oom
-- Seals the open panes that end at or before ARGV[1] and queues them as one window.
local base = KEYS[1]
local through, closed, cap = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local state = base .. 'state'

local ends = redis.call('ZRANGEBYSCORE', base .. 'open', '-inf', through)
if #ends == 0 then return 0 end

local size, last = 0, 0
for _, pane_end in ipairs(ends) do
  local pane_size = redis.call('HGET', base .. 'sizes', pane_end)
  last = redis.call('HINCRBY', state, 'panes', 1)
  size = size + pane_size
  redis.call('RENAME', base .. 'open:' .. pane_end, base .. 'pane:' .. last)
  redis.call('ZADD', base .. 'sealed', last, last .. ' ' .. pane_end .. ' ' .. pane_size)
  redis.call('ZREM', base .. 'open', pane_end)
  redis.call('HDEL', base .. 'sizes', pane_end)
  redis.call('HDEL', base .. 'opened', pane_end)
end
closed = math.max(closed, tonumber(redis.call('HGET', state, 'closed') or closed))
redis.call('HSET', state, 'closed', string.format('%.4f', closed))

redis.pcall('XGROUP', 'CREATE', base .. 'jobs', ARGV[4], 0, 'MKSTREAM')
local parts = math.ceil(size / cap)
for part = 0, parts - 1 do
  redis.call('XADD', base .. 'jobs', '*', 'job', cjson.encode({
    number = redis.call('HINCRBY', state, 'queued', 1),
    first = last - #ends + 1, last = last, part = part, parts = parts,
    size = part == parts - 1 and size or 0,
    through = tonumber(through), ts = tonumber(string.format('%.3f', closed)),
  }))
end
return #ends
