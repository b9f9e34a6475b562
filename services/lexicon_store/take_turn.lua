-- ARGV: token, lease in ms, patience in ms.
-- Gives the turn to write and returns the last writer's token, or returns nothing. The first to wait goes next.
local meta, turn, next_writer = KEYS[1] .. 'meta', KEYS[1] .. 'turn', KEYS[1] .. 'next'
local token = ARGV[1]
local waiting = redis.call('GET', next_writer)
if waiting and waiting ~= token then
  return false
end
if redis.call('EXISTS', turn) == 1 then
  redis.call('SET', next_writer, token, 'PX', ARGV[3])
  return false
end
redis.call('HSET', meta, 'writer', token)
redis.call('SET', turn, token, 'PX', ARGV[2])
redis.call('DEL', next_writer)
return redis.call('HGET', meta, 'revision') or ''
