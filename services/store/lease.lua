#!lua flags=allow-oom
-- KEYS: a prefix, the lease, and the count of how often it has been taken. ARGV: a token, and milliseconds.
-- Takes or renews the lease and returns that count, or returns nothing if another holds it. 0 gives it up.
local lease, count, token = KEYS[2], KEYS[3], ARGV[1]
local holder = redis.call('GET', lease)
if holder and holder ~= token then return false end
if ARGV[2] == '0' then return redis.call('DEL', lease) end
redis.call('SET', lease, token, 'PX', ARGV[2])
return redis.call('INCRBY', count, holder and 0 or 1)
