#!lua flags=allow-oom
-- A script, since Redis refuses a plain SET when it is full.
redis.call('SET', KEYS[1], math.max(tonumber(ARGV[1]), tonumber(redis.call('GET', KEYS[1]))))
