-- KEYS: the lexicon's prefix.
-- ARGV: the most names to keep, then each name, its reading, and its past uses or nothing.
local readings, order, uses = KEYS[1] .. 'names', KEYS[1] .. 'names:order', KEYS[1] .. 'names:uses'
-- Revisions follow the clock, so one that Redis has lost in a crash is never given out again.
local clock = redis.call('TIME')
local last = redis.call('ZRANGE', order, -1, -1, 'WITHSCORES')[2] or 0
local revision = string.format('%d', math.max(last + 1, clock[1] * 1e6 + clock[2]))
for at = 2, #ARGV, 3 do
  redis.call('HSET', readings, ARGV[at], ARGV[at + 1])
  redis.call('ZADD', order, revision, ARGV[at])
  if ARGV[at + 2] == '' then
    redis.call('HDEL', uses, ARGV[at])
  else
    redis.call('HSET', uses, ARGV[at], ARGV[at + 2])
  end
end
for _ = 1, redis.call('ZCARD', order) - ARGV[1] do
  local oldest = redis.call('ZPOPMIN', order)[1]
  redis.call('HDEL', readings, oldest)
  redis.call('HDEL', uses, oldest)
end
