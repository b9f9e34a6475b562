#!lua flags=allow-oom
-- Seals the open panes of one set that end at or before a time, and queues them as one window.
local base, pane_set, through, closed, group = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local state, panes = base .. 'state', base .. pane_set

local ends = redis.call('ZRANGEBYSCORE', panes .. 'open', '-inf', through)
if #ends == 0 then return 0 end

local size, last = 0, 0
for _, pane_end in ipairs(ends) do
  local pane_size = redis.call('HGET', panes .. 'sizes', pane_end)
  last = redis.call('HINCRBY', state, 'panes', 1)
  size = size + pane_size
  redis.call('RENAME', panes .. 'open:' .. pane_end, base .. 'pane:' .. last)
  redis.call('ZADD', base .. 'sealed', last, last .. ' ' .. pane_end .. ' ' .. pane_size)
  redis.call('ZREM', panes .. 'open', pane_end)
  redis.call('HDEL', panes .. 'sizes', pane_end)
  redis.call('HDEL', panes .. 'opened', pane_end)
end
local before = tonumber(redis.call('HGET', state, pane_set .. 'closed') or closed)
redis.call('HSET', state, pane_set .. 'closed', string.format('%.4f', math.max(closed, before)))

redis.pcall('XGROUP', 'CREATE', base .. 'jobs', group, 0, 'MKSTREAM')
redis.call('XADD', base .. 'jobs', '*', 'job', cjson.encode({
  number = redis.call('HINCRBY', state, 'queued', 1), first = last - #ends + 1, last = last, size = size,
  through = tonumber(through), ts = tonumber(string.format('%.3f', closed)),
}))
return #ends
