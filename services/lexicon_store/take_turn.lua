-- KEYS: meta, turn, next. ARGV: token, lease in ms, patience in ms.
-- Gives the turn to write and returns the last writer's token, or returns nothing. The first to wait goes next.
local token = ARGV[1]
local waiting = redis.call('GET', KEYS[3])
if waiting and waiting ~= token then
  return false
end
if redis.call('EXISTS', KEYS[2]) == 1 then
  redis.call('SET', KEYS[3], token, 'PX', ARGV[3])
  return false
end
redis.call('HSET', KEYS[1], 'writer', token)
redis.call('SET', KEYS[2], token, 'PX', ARGV[2])
redis.call('DEL', KEYS[3])
return redis.call('HGET', KEYS[1], 'revision') or ''
