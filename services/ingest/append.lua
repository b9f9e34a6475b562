#!lua
-- Adds a batch to its panes and moves its source's position: all of it, once, or none of it.
local base = KEYS[1]
local batch = cjson.decode(ARGV[1])
local state = base .. 'state'

if batch.id and redis.call('EXISTS', base .. 'batch:' .. batch.id) == 1 then return {'repeated'} end
if batch.stop and (redis.call('HGET', base .. 'positions', batch.source) or '') ~= batch.start then return {'moved'} end
local closed = redis.call('HGET', state, 'closed')
for _, pane_end in ipairs(batch.panes) do
  if closed and tonumber(pane_end) <= tonumber(closed) then return {'late', closed} end
end
if #batch.panes > 0 and tonumber(redis.call('HGET', state, 'backlog') or 0) >= batch.backlog_cap then
  return {'full'}
end

local now = string.format('%d.%06d', unpack(redis.call('TIME')))
for index, pane_end in ipairs(batch.panes) do
  local chunk = ARGV[1 + index]
  redis.call('RPUSH', base .. 'open:' .. pane_end, chunk)
  redis.call('ZADD', base .. 'open', pane_end, pane_end)
  redis.call('HSETNX', base .. 'opened', pane_end, now)
  redis.call('HINCRBY', base .. 'sizes', pane_end, #chunk)
  redis.call('HINCRBY', state, 'backlog', #chunk)
end
for index = 2 + #batch.panes, #ARGV do
  redis.call('XADD', base .. 'dead', 'MAXLEN', batch.max_dead_letters, '*', 'letter', ARGV[index])
end
for outcome, count in pairs(batch.totals) do redis.call('HINCRBY', base .. 'totals', outcome, count) end

if batch.watermark then redis.call('ZADD', base .. 'watermarks', 'GT', batch.watermark, batch.source) end
if batch.watermark or batch.start == '' then redis.call('HSET', base .. 'heard', batch.source, now) end
if batch.stop then redis.call('HSET', base .. 'positions', batch.source, batch.stop) end
if batch.id then redis.call('SET', base .. 'batch:' .. batch.id, 1, 'EX', batch.id_seconds) end
return {'stored'}
